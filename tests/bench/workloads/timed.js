// What the interpreters are timed on, which shares no code with train.js: shortest paths, an
// expression parser and edit distances.
function Heap() {
    this.items = [];
}

Heap.prototype.add = function (item) {
    var items = this.items, at = items.length;
    for (; at > 0 && items[(at - 1) >> 1].cost > item.cost; at = (at - 1) >> 1)
        items[at] = items[(at - 1) >> 1];
    items[at] = item;
};

Heap.prototype.take = function () {
    var items = this.items, first = items[0], last = items.pop(), at = 0;
    for (var child = 1; child < items.length; at = child, child = 2 * at + 1) {
        if (child + 1 < items.length && items[child + 1].cost < items[child].cost)
            child++;
        if (items[child].cost >= last.cost)
            break;
        items[at] = items[child];
    }
    if (items.length)
        items[at] = last;
    return first;
};

function crossGrid(size) {
    var heap = new Heap(), costs = {};
    function reach(x, y, cost) {
        if (x >= 0 && y >= 0 && x < size && y < size && !(x + "," + y in costs))
            heap.add({x: x, y: y, cost: cost + (x * 7 + y * 13) % 10});
    }
    reach(0, 0, 0);
    while (heap.items.length) {
        var place = heap.take(), name = place.x + "," + place.y;
        if (name in costs)
            continue;
        costs[name] = place.cost;
        reach(place.x + 1, place.y, place.cost);
        reach(place.x - 1, place.y, place.cost);
        reach(place.x, place.y + 1, place.cost);
        reach(place.x, place.y - 1, place.cost);
    }
    return costs[(size - 1) + "," + (size - 1)];
}

function evaluate(text) {
    var tokens = text.match(/\d+|\S/g), at = 0;
    function factor() {
        var token = tokens[at++];
        if (token !== "(")
            return parseInt(token, 10);
        var value = sum();
        at++;
        return value;
    }
    function product() {
        for (var value = factor(); tokens[at] === "*";) {
            at++;
            value = value * factor() % 9973;
        }
        return value;
    }
    function sum() {
        for (var value = product(); tokens[at] === "+";) {
            at++;
            value += product();
        }
        return value;
    }
    return sum();
}

function editDistance(a, b) {
    var above = [], i, j;
    for (j = 0; j <= b.length; j++)
        above.push(j);
    for (i = 1; i <= a.length; i++) {
        var row = [i];
        for (j = 1; j <= b.length; j++) {
            var change = a.charCodeAt(i - 1) === b.charCodeAt(j - 1) ? 0 : 1;
            row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change);
        }
        above = row;
    }
    return above[b.length];
}

var answer = 0;
for (var turn = 0; turn < 15; turn++) {
    var formula = "1";
    for (var term = 0; term < 100; term++) {
        formula = term % 25 ? formula + " + " + term + " * " + turn : "(" + formula + ") * 3";
        answer += evaluate(formula);
    }
    answer += crossGrid(35) + editDistance(formula.slice(0, 130), formula.slice(-130));
}
print(answer);
