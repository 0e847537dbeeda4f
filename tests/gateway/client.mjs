// The official TypeScript client, through a gateway to the `everything` server: client.mjs MCPHOST URL TOKEN.

import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

const require = createRequire(`${process.env.MCP_INTEROP_DIR}/node/`);
const sdk = file => require(`@modelcontextprotocol/sdk/${file}.js`);
const [mcphost, url, token] = process.argv.slice(2);

const transports = {
  stdio: new (sdk('client/stdio').StdioClientTransport)({ command: mcphost, args: ['serve'], env: process.env }),
  http: new (sdk('client/streamableHttp').StreamableHTTPClientTransport)(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  }),
};

for (const [name, transport] of Object.entries(transports)) {
  const client = new (sdk('client/index').Client)({ name: 'test', version: '1' }, { capabilities: { elicitation: {} } });
  const actions = ['decline', 'accept'];
  client.setRequestHandler(sdk('types').ElicitRequestSchema, () => ({ action: actions.shift(), content: {} }));
  await client.connect(transport);
  const call = (tool, given, options) => client.callTool({ name: `everything__${tool}`, arguments: given }, undefined, options);

  assert((await client.listTools()).tools.some(tool => tool.name === 'everything__echo'));
  assert.equal((await call('echo', { message: 'hello' })).content[0].text, 'Echo: hello');
  assert((await call('get-structured-content', { location: 'Chicago' })).structuredContent);
  assert.equal((await call('get-sum', { a: 1, b: 2 })).isError, true);
  assert.match((await call('get-sum', { a: 1, b: 2 })).content[0].text, /3/);
  let steps = 0;
  await call('trigger-long-running-operation', { duration: 0.6, steps: 3 }, { onprogress: () => steps++ });
  assert(steps > 0 && actions.length === 0);
  const [{ uri }] = (await client.listResources()).resources;
  assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
  assert((await client.getPrompt((await client.listPrompts()).prompts[0])).messages.length > 0);
  await client.close();
  console.log(`TypeScript over ${name}: passed`);
}
