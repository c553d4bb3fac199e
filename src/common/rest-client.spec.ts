import 'reflect-metadata';
import { pageOf } from '../http/page.dto';
import { allItems } from './rest-client';

const names = Array.from({ length: 2500 }, (_, index) => String(10_000 + index));

it.each([undefined, 1, 1001])('reads a list across its pages, up to %s items', async (most) => {
  const items = await allItems(async (query) => pageOf(names, String, query), most);
  expect(items).toEqual(names.slice(0, most));
});
