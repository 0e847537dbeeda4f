// The tools, prompts and resources that the conformance suite asks of a server, over stdio.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const send = message => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const notify = (what, params = {}) => send({ method: `notifications/${what}`, params });
const text = words => ({ type: 'text', text: words });
const image = { type: 'image', mimeType: 'image/png', data: btoa('\x89PNG\r\n\x1a\n') };
const embedded = uri => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded' } });
const string = { type: 'string' };

const answers = new Map();
async function ask(properties, message = 'Please answer') {
  const id = crypto.randomUUID();
  send({ id, method: 'elicitation/create', params: { message, requestedSchema: { type: 'object', properties } } });
  return text(`Elicitation completed: ${JSON.stringify(await new Promise(resolve => answers.set(id, resolve)))}`);
}

async function thrice(step) {
  for (const done of [0, 50, 100]) {
    step(done);
    await sleep(50);
  }
  return text('Done');
}

function grow(list, what) {
  list[`added_${Object.keys(list).length}`] = () => text('Added');
  notify(`${what}/list_changed`);
  return text('Changed');
}

const log = () => thrice(done => notify('message', { level: 'info', data: `At ${done}` }));
const titled = [{ const: 'value1', title: 'First' }, { const: 'value2', title: 'Second' }];
const options = { ...string, enum: ['option1', 'option2'] };

const tools = {
  test_simple_text: () => text('Simple'),
  test_image_content: () => image,
  test_audio_content: () => ({ type: 'audio', mimeType: 'audio/wav', data: btoa('RIFF') }),
  test_embedded_resource: () => embedded('test://embedded-resource'),
  test_multiple_content_types: () => [text('Mixed'), image, embedded('test://mixed-content-resource')],
  test_error_handling: () => text('It failed on purpose'),
  test_tool_with_logging: log,
  test_logging_tool: log,
  test_tool_with_progress: ({ _meta }) =>
    thrice(progress => notify('progress', { progressToken: _meta.progressToken, progress, total: 100 })),
  test_elicitation: params => ask({ username: string, email: string }, params.arguments.message),
  test_elicitation_sep1034_defaults: () =>
    ask({
      name: { ...string, default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { ...string, enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
  test_elicitation_sep1330_enums: () =>
    ask({
      untitledSingle: options,
      titledSingle: { ...string, oneOf: titled },
      legacyEnum: { ...string, enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
      untitledMulti: { type: 'array', items: options },
      titledMulti: { type: 'array', items: { anyOf: titled } },
    }),
  test_streaming_elicitation: () => ask({ name: string }),
  test_input_required_result_elicitation: () => ask({ name: string }),
  test_input_required_result_tampered_state: () => ask({ ok: { type: 'boolean' } }),
  test_input_required_result_request_state: async () => [text('state-ok'), await ask({ ok: { type: 'boolean' } })],
  test_input_required_result_multi_round: async () => [await ask({ name: string }), await ask({ color: string })],
  test_trigger_tool_change: () => grow(tools, 'tools'),
  test_trigger_prompt_change: () => grow(prompts, 'prompts'),
  test_routed: () => text('Routed'),
};

const prompts = {
  test_simple_prompt: () => text('Simple'),
  test_prompt_with_arguments: ({ arg1, arg2 }) => text(`arg1='${arg1}', arg2='${arg2}'`),
  test_prompt_with_embedded_resource: ({ resourceUri }) => embedded(resourceUri),
  test_prompt_with_image: () => image,
  test_input_required_result_prompt: () => ask({ context: string }),
};

const resources = {
  'test://static-text': { mimeType: 'text/plain', text: 'Static' },
  'test://static-binary': { mimeType: 'image/png', blob: image.data },
  'test://watched-resource': { mimeType: 'text/plain', text: 'Watched' },
  'test://template/123/data': { mimeType: 'application/json', text: '{"id":"123"}' },
};

const described = (list, more) => Object.keys(list).map(name => ({ name, description: name, ...more(name) }));
const changing = { listChanged: true };
const methods = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    serverInfo: { name: 'fixture', version: '1' },
    capabilities: { tools: changing, prompts: changing, resources: { subscribe: true }, logging: {}, completions: {} },
  }),
  'tools/list': () => ({
    tools: described(tools, name => ({
      inputSchema: { type: 'object', properties: name === 'test_routed' ? { region: { ...string, 'x-mcp-header': 'Region' } } : {} },
    })),
  }),
  'tools/call': async params => ({
    content: [await tools[params.name](params)].flat(),
    isError: params.name === 'test_error_handling',
  }),
  'prompts/list': () => ({ prompts: described(prompts, () => ({})) }),
  'prompts/get': async params => ({ messages: [{ role: 'user', content: await prompts[params.name](params.arguments) }] }),
  'completion/complete': () => ({ completion: { values: ['part'] } }),
  'resources/list': () => ({ resources: described(resources, uri => ({ uri })) }),
  'resources/templates/list': () => ({ resourceTemplates: [{ name: 'data', uriTemplate: 'test://template/{id}/data' }] }),
  'resources/read': ({ uri }) =>
    uri in resources ? { contents: [{ uri, ...resources[uri] }] } : Promise.reject({ code: -32002, data: { uri } }),
  'resources/subscribe': () => ({}),
  'resources/unsubscribe': () => ({}),
};

createInterface({ input: process.stdin }).on('line', async line => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return answers.get(id)(result);
  if (id === undefined) return;
  try {
    send({ id, result: await (methods[method]?.(params) ?? Promise.reject({ code: -32601 })) });
  } catch ({ code = -32603, message = 'Not found', data }) {
    send({ id, error: { code, message, data } });
  }
});
