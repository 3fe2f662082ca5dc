// Draws the API reference from the server's own OpenAPI and AsyncAPI documents.

import { byId, element } from "./dom.js";

const load = async (path) => (await fetch(path)).json();
const [rest, stream] = await Promise.all([load("openapi.json"), load("asyncapi.json")]);
const schemas = { ...stream.components.schemas, ...rest.components.schemas };

const code = (text) => element("code", {}, text);
const heading = (text) => element("h3", {}, text);
const nameOf = ({ $ref }) => $ref.split("/").pop();
const joined = (lists, between) => lists.flatMap((list, at) => (at ? [between, ...list] : list));
const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? code(part) : part));
const linked = new Set();

function typeOf(schema) {
  if (schema.$ref) {
    linked.add(nameOf(schema));
    return [element("a", { href: `#${nameOf(schema)}` }, nameOf(schema))];
  }
  const choices = schema.anyOf ?? schema.oneOf;
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (choices) return joined(choices.map(typeOf), " or ");
  if (values) return joined(values.map((value) => [code(JSON.stringify(value))]), ", ");
  if (schema.type === "array") return ["list of ", ...typeOf(schema.items ?? schema.prefixItems[0])];
  const range = "maximum" in schema ? ` from ${schema.minimum} to ${schema.maximum}` : "";
  return [schema.format === "binary" ? "file" : (schema.type ?? "anything") + range];
}

const table = (rows) =>
  element("dl", {}, rows.flatMap(([name, about, type]) => [
    element("dt", {}, code(name)),
    element("dd", {}, element("p", {}, prose(about)), element("p", { className: "hint" }, type)),
  ]));

const fields = ({ properties = {}, required = [] }) =>
  table(Object.entries(properties).map(([name, schema]) => {
    const usual = JSON.stringify(schema.default ?? null);
    const hasDefault = !["null", '""', "[]"].includes(usual) && !("const" in schema);
    const note = required.includes(name) ? " · required" : hasDefault && ` · default ${usual}`;
    return [name, schema.description, [...typeOf(schema), note]];
  }));

const example = (value) =>
  value && element("details", {}, element("summary", {}, "Example"),
    element("pre", {}, JSON.stringify(value, null, 2)));

function section(method, title, ...content) {
  const id = `${method}-${title}`.replace(/\W+/g, "-");
  const label = () => [method && element("span", { className: "method" }, method), title];
  byId("contents").append(element("li", {}, element("a", { href: `#${id}` }, label())));
  byId("reference").append(
    element("section", { className: "card", id }, element("h2", {}, label()), content.flat(3)),
  );
}

function route(method, path, { summary, description, parameters, requestBody, responses }) {
  const query = parameters && Object.fromEntries(parameters.map((each) => [each.name, each.schema]));
  const bodies = Object.entries(requestBody?.content ?? {}).map(([media, { schema }]) => [
    heading(`Body: ${media}`),
    fields(schema.$ref ? schemas[nameOf(schema)] : schema),
    example(schema.examples?.[0]),
  ]);
  const answers = Object.entries(responses).map(([status, { description, content = {} }]) => {
    const kinds = Object.entries(content).map(([media, { schema }]) =>
      media === "application/json" ? typeOf(schema) : [media],
    );
    return [status, description, joined(kinds, ", ")];
  });
  section(
    method.toUpperCase(),
    path,
    element("p", {}, element("b", {}, `${summary}. `), prose(description)),
    query && [heading("Query"), fields({ properties: query })],
    bodies,
    [heading("Responses"), table(answers)],
    example(responses[200].content?.["application/json"]?.example),
  );
}

function socket({ address, description, bindings, messages }) {
  const direction = (title, operation) => [
    heading(title),
    operation.messages.map(nameOf).map((name) => {
      const { summary, payload, examples } = messages[name];
      return [
        element("h4", {}, name),
        element("p", {}, prose(summary)),
        payload.$ref && fields(schemas[nameOf(payload)]),
        example(examples?.[0].payload),
      ];
    }),
  ];
  section(
    "WS",
    address,
    element("p", {}, prose(description)),
    [heading("Query"), fields(bindings.ws.query)],
    direction("The client sends", stream.operations.listen),
    direction("The server sends", stream.operations.answer),
  );
}

const paths = Object.entries(rest.paths);
const isApi = ([path]) => path.startsWith("/v1/");
for (const [path, operations] of [...paths.filter(isApi), ...paths.filter((each) => !isApi(each))]) {
  for (const [method, operation] of Object.entries(operations)) route(method, path, operation);
  if (path === "/v1/transcribe") socket(stream.channels.stream);
}
// Drawing a type can link to more, which the loop then reaches too.
const types = [];
for (const name of linked) {
  const schema = schemas[name];
  types.push(element("h4", { id: name }, name), element("p", {}, prose(schema.description)), fields(schema));
}
section("", "Types", types);
if (location.hash) byId(location.hash.slice(1))?.scrollIntoView();
