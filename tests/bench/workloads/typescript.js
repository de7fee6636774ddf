// JIT code and deep stacks: the TypeScript compiler checks and transpiles its own files.
// Needs the typescript package on NODE_PATH: Debian's is in /usr/share/nodejs.
// Usage: node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null typescript.js CPU_SECONDS
const fs = require('fs');
const path = require('path');
const ts = require('typescript');

const lib = path.dirname(require.resolve('typescript'));
const source = fs.readFileSync(path.join(lib, 'typescript.js'), 'utf8').slice(0, 400000);
const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;

while (cpuSeconds() < Number(process.argv[2])) {
  const options = { strict: true, target: 99, noEmit: true, types: [] };
  ts.getPreEmitDiagnostics(ts.createProgram([path.join(lib, 'typescript.d.ts')], options));
  ts.transpileModule(source, { compilerOptions: { target: 1 } });
}
