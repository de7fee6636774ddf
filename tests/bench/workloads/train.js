// What the interpreters run while they are recorded: a word index, a simulation and a tree.
var seed = 1;
function random(limit) {
    seed = (seed * 16807) % 2147483647;
    return seed % limit;
}

function indexWords(count) {
    var letters = "etaoinshrdlu", words = [], index = {};
    for (var i = 0; i < count; i++) {
        var word = "";
        for (var left = 2 + random(3); left > 0; left--)
            word += letters.charAt(random(letters.length));
        words.push(word);
    }
    words.join(" ").split(" ").forEach(function (word) {
        index[word] = (index[word] || 0) + 1;
    });
    return JSON.stringify(Object.keys(index).sort()).length;
}

function Body(x, y) {
    this.x = x;
    this.y = y;
    this.speed = {x: 0, y: 0};
}

Body.prototype.pull = function (other) {
    var dx = other.x - this.x, dy = other.y - this.y;
    var distance = Math.sqrt(dx * dx + dy * dy) + 1;
    this.speed.x += dx / distance;
    this.speed.y += dy / distance;
};

function simulate(steps) {
    var bodies = [], i, j;
    for (i = 0; i < 12; i++)
        bodies[i] = new Body(random(100), random(100));
    while (steps--) {
        for (i = 0; i < bodies.length; i++) {
            for (j = 0; j < bodies.length; j++)
                if (i !== j)
                    bodies[i].pull(bodies[j]);
            bodies[i].x += bodies[i].speed.x / 100;
            bodies[i].y += bodies[i].speed.y / 100;
        }
    }
    return bodies.length;
}

function insert(node, key) {
    if (node === null)
        return {key: key, left: null, right: null};
    if (key < node.key)
        node.left = insert(node.left, key);
    else
        node.right = insert(node.right, key);
    return node;
}

function checksum(node) {
    return node ? (checksum(node.left) << 1 ^ node.key ^ checksum(node.right)) & 0xffff : 0;
}

var result = 0;
for (var round = 0; round < 40; round++) {
    var tree = null;
    for (var key = 0; key < 1500; key++)
        tree = insert(tree, random(100000));
    result += indexWords(1500) + simulate(100) + checksum(tree);
}
print(result);
