// `npm run check:package`. It installs from the registry, so it is no part of `npm test`.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import ts from 'typescript';
import { launch, type RunningProcess, scratchFolder } from '../support/process.js';

const INSTALL_MS = 300_000;
const SHIPPED = [
  /^(package\.json|LICENSE|README\.md)$/,
  /^dist\/.+\.(js|d\.ts)$/,
  /^dist\/public\/.+\.(css|html|svg|txt)$/,
  /^docs\/([\w-]+\.md|openapi\.json|images\/[\w-]+\.(png|svg))$/,
  /^examples\/.+\.(css|html|m?js|md|svg|tsx|json)$/,
  /^prisma\/(schema\.prisma|migrations\/(migration_lock\.toml|\w+\/migration\.sql))$/,
];
const NEVER_SHIPPED = /\.(spec|test|check|fixture)\.|(^|\/)(\.|node_modules\/)/;
const SECRET =
  /-----BEGIN [A-Z ]*PRIVATE KEY|\bsk-[\w-]{20}|(secret|token|password|key)["'`]? *[=:] *["'`]?(?=[\w+/-]*\d)[\w+/-]{32}/i;

// Outside the checkout, where an import cannot fall back on its node_modules.
const site = scratchFolder('package').path;
const installed = join(site, 'node_modules/foyer-chat');
const read = (path: string) => readFileSync(resolve(installed, path), 'utf8');
let files: string[];
let manifest: { dependencies: object; exports: object };

async function run(command: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(command, args, { cwd: site }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

beforeAll(async () => {
  const [tarball] = JSON.parse(await run('npm', 'pack', process.cwd(), '--json', '--ignore-scripts'));
  writeFileSync(join(site, 'package.json'), JSON.stringify({ type: 'module' }));
  await run('npm', 'install', tarball.filename, '--prefer-offline', '--ignore-scripts', '--no-audit');
  cpSync('test/package/consumer', site, { recursive: true });
  files = tarball.files.map(({ path }: { path: string }) => path);
  manifest = JSON.parse(read('package.json'));
}, INSTALL_MS);

describe('the tarball', () => {
  const imports = () =>
    files
      .filter((file) => /^(dist(?!\/public)|examples\/runner)\/.+\.(m?js|ts)$/.test(file))
      .flatMap((file) =>
        ts.preProcessFile(read(file), true, true).importedFiles.map(({ fileName: target }) => ({ file, target })),
      );
  const importedPackages = () =>
    imports()
      .filter(({ target }) => !target.startsWith('.') && !isBuiltin(target))
      .map(({ file, target }) => ({ file, name: /^(@[^/]+\/)?[^/]+/.exec(target)![0] }));

  test('holds the licence, the docs, the examples and the migrations, and no stray file', () => {
    const migrations = readdirSync('prisma/migrations').filter((name) => /^\d/.test(name));
    const needed = [
      'LICENSE',
      'docs/settings.md',
      'docs/openapi.json',
      'docs/images/demo.png',
      'examples/shop/index.html',
      ...migrations.map((name) => `prisma/migrations/${name}/migration.sql`),
    ];
    expect(needed.filter((file) => !files.includes(file))).toEqual([]);
    expect(files.filter((file) => NEVER_SHIPPED.test(file) || !SHIPPED.some((kind) => kind.test(file)))).toEqual([]);
  });

  test("holds no secret, no pointer to a source map, and not the checkout's path", () => {
    expect(files.filter((file) => SECRET.test(read(file)))).toEqual([]);
    expect(files.filter((file) => /^\/[/*]# sourceMappingURL=/m.test(read(file)))).toEqual([]);
    expect(files.filter((file) => read(file).includes(`${process.cwd()}/`))).toEqual([]);
  });

  test('imports only its own files and its dependencies', () => {
    const missing = imports().filter(
      ({ file, target }) => target.startsWith('.') && !existsSync(join(installed, dirname(file), target)),
    );
    expect(missing).toEqual([]);
    expect(importedPackages().filter(({ name }) => name !== 'foyer-chat' && !(name in manifest.dependencies))).toEqual(
      [],
    );
  });

  test('uses each dependency, itself or as the peer or the types of one', () => {
    const imported = [...new Set(importedPackages().map(({ name }) => name))];
    const peers = imported
      .filter((name) => name in manifest.dependencies)
      .flatMap((name) => Object.keys(JSON.parse(read(`../${name}/package.json`)).peerDependencies ?? {}));
    const used = [...imported, ...peers, ...imported.map((name) => `@types/${name}`)];
    expect(Object.keys(manifest.dependencies).filter((name) => !used.includes(name))).toEqual([]);
  });
});

describe('a project that depends on it', () => {
  test('imports each entry point, and then exits', async () => {
    const names = Object.keys(manifest.exports).filter((path) => path !== './package.json');
    const script = names.map((path) => `import 'foyer-chat${path.slice(1)}';`).join('');
    expect(await run(process.execPath, '--input-type=module', '--eval', script)).toBe('');
  });

  test.each([
    ['server.ts', 'nodenext', { module: 'nodenext', lib: ['es2023'], types: ['node'] }],
    ['server.ts', 'bundler', { module: 'preserve', lib: ['es2023', 'dom'], types: ['node'] }],
    ['page.ts', 'nodenext', { module: 'nodenext', lib: ['es2022', 'dom'], types: [] }],
    ['page.ts', 'bundler', { module: 'preserve', lib: ['es2022', 'dom'], types: [] }],
  ])('compiles %s with %s resolution, strictly and without skipLibCheck', async (file, moduleResolution, options) => {
    const strict = { strict: true, exactOptionalPropertyTypes: true, skipDefaultLibCheck: true };
    const compilerOptions = { ...strict, ...options, moduleResolution, target: 'es2022', noEmit: true };
    writeFileSync(join(site, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: [file] }));
    expect(await run(resolve('node_modules/.bin/tsc'))).toBe('');
  });

  test.each(['client', 'local-agents'])("bundles foyer-chat/%s for a browser, with nothing of Node's", async (name) => {
    const stdin = { contents: `export * from 'foyer-chat/${name}'`, resolveDir: site };
    // On this platform, an import of one of Node's modules fails the build.
    const { outputFiles } = await build({
      stdin,
      platform: 'browser',
      format: 'esm',
      bundle: true,
      minify: true,
      write: false,
    });
    expect(outputFiles[0]!.text.match(/\b(process|Buffer|global)\.\w+|\brequire\(|\b__dirname\b/g)).toBeNull();
  });
});

describe('foyer demo', () => {
  const foyer = join(site, 'node_modules/.bin/foyer');
  let demo: RunningProcess;
  let origin: string;

  beforeAll(async () => {
    const env = { PATH: process.env.PATH };
    demo = await launch(foyer, ['demo', '--port', '0'], { cwd: site, env, ready: (log) => log.includes('Ctrl-C') });
    origin = /Open the shop at (\S+)\//.exec(demo.log())![1]!;
  });
  afterAll(() => demo?.stop());

  test.each([
    ['/', 'widget.js'],
    ['/api/dewee/widget.js', 'foyer-chat'],
    ['/api/dewee/widget/licenses.txt', 'Copyright'],
    ['/admin', 'console.js'],
    ['/admin/console/console.js', 'licenses.txt'],
    ['/docs/swagger-ui.css', 'swagger-ui'],
  ])('serves %s', async (path, text) => {
    const response = await fetch(origin + path);
    expect([response.status, (await response.text()).includes(text)]).toEqual([200, true]);
  });

  test('answers from its runner', async () => {
    expect(await run(foyer, 'chat', `${origin}/api/dewee`, 'How long is the warranty?')).toContain('lamps of five');
  });
});
