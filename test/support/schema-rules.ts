import Ajv from 'ajv';
import Ajv2020 from 'ajv/dist/2020';

const DATA = ['default', 'examples', 'enum', 'const'];
const BY_NAME = ['properties', 'patternProperties', '$defs'];
const DRAFTS = [new Ajv(), new Ajv2020()];

function nodesOf(node: any): any[] {
  if (Array.isArray(node)) return node.flatMap(nodesOf);
  if (typeof node !== 'object' || node === null) return [];
  const children = Object.entries<any>(node)
    .filter(([keyword]) => !DATA.includes(keyword))
    .map(([keyword, value]) => (BY_NAME.includes(keyword) ? Object.values(value) : value));
  return [node, ...nodesOf(children)];
}

/** What VS Code, the SDK's clients or a model API would refuse in a tool. See `forClients`. */
export function clientRefusals({ name, inputSchema, outputSchema }: any): string[] {
  const found: string[] = [];
  for (const ajv of DRAFTS) if (!ajv.validateSchema(inputSchema)) found.push(ajv.errorsText());
  if (inputSchema.type !== 'object' || !inputSchema.properties) found.push('no properties');
  for (const keyword of ['oneOf', 'anyOf', 'allOf', 'not', 'enum', 'if', 'then', 'else']) {
    if (keyword in inputSchema) found.push(`${keyword} at the top`);
  }
  for (const key of Object.keys(inputSchema.properties ?? {})) {
    if (!/^[\w.-]{1,64}$/.test(key)) found.push(`the name ${key}`);
  }
  for (const node of nodesOf([inputSchema, outputSchema])) {
    if ([node.type].flat().includes('array') && (!node.items || Array.isArray(node.items))) {
      found.push('an array without items');
    }
    if (Object.values(node.properties ?? {}).some((each) => typeof each !== 'object')) {
      found.push('a property that is no object');
    }
  }
  for (const node of nodesOf(inputSchema)) {
    if (node.enum?.includes('')) found.push('an empty string in an enum');
    if (node.type === 'object' && node.required?.some?.((key: string) => !node.properties?.[key])) {
      found.push('a required property that is not defined');
    }
  }
  return found.map((problem) => `${name}: ${problem}`);
}
