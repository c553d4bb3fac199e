import type { RemoteInfo, Socket } from 'node:dgram';
import * as dns from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import {
  type Answer,
  decode,
  encode,
  type Packet,
  type Question,
  RECURSION_AVAILABLE,
  RECURSION_DESIRED,
} from 'dns-packet';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { attempt } from '../../common/attempt';
import type { HostAndPort } from '../../config/parsers';
import type { Destination, NamePolicy } from './egress-dialer.service';

const TTL_SECONDS = 5;
/** Look-ups use Node's small thread pool, which other sandboxes need too. */
const LOOKUPS_AT_ONCE = 2;
const MAX_WAITING_QUERIES = 512;
const MAX_QUERY_BYTES = 1232;
/** So that an answer fits the datagram that any client can take. */
const MAX_ADDRESSES = 12;
/** Each record costs a look-up, and one answer may hold thousands. */
const MAX_RECORDS = 32;
const REMEMBERED_ADDRESSES = 4096;
const NAMES_PER_ADDRESS = 16;
const RESPONSE_CODES = { serverFailure: 2, noSuchName: 3 };
/** The last label has a letter, so the name cannot be read as an address. */
const HOST_NAME = /^(?=.{1,253}$)([\w-]{1,63}\.)*(?!\d+$|0x[\da-f]*$)[\w-]{1,63}$/;

/**
 * One sandbox's DNS server. A name that the tool may not reach gets a placeholder address. That
 * reveals nothing about the private network, and lets the refusal name the host and port when the
 * tool connects.
 */
export class NameServer {
  /** For each address that was given out, its names, the latest first. */
  private readonly names = new LRUCache<string, string[]>({ max: REMEMBERED_ADDRESSES });
  private readonly standIns = new LRUCache<string, string>({ max: REMEMBERED_ADDRESSES });
  private readonly recent = new LRUCache<string, Promise<string[]>>({
    max: 256,
    ttl: TTL_SECONDS * 1000,
  });
  private readonly limit = pLimit(LOOKUPS_AT_ONCE);
  private standInCount = 0;
  private waiting = 0;

  constructor(
    private readonly policy: NamePolicy,
    private readonly onFailure: (message: string) => void,
  ) {}

  serve(socket: Socket): void {
    socket.on('error', () => undefined).on('close', () => this.limit.clearQueue());
    socket.on('message', (bytes: Buffer, { address, port }: RemoteInfo) => {
      const query = bytes.length <= MAX_QUERY_BYTES ? attempt(() => decode(bytes)) : undefined;
      if (query?.type !== 'query' || this.waiting >= MAX_WAITING_QUERIES) return;
      this.waiting++;
      void this.respond(query).then((response) => {
        this.waiting--;
        // The sandbox may have ended meanwhile.
        attempt(() => socket.send(encode(response), port, address));
      });
    });
  }

  /** The destinations that a tool may mean by this address and port, most likely first. */
  destinationsOf({ host: address, port }: HostAndPort): Destination[] {
    const names = this.names.get(address) ?? [];
    const named = names.map((host) => ({ host, port }));
    if (names.some((name) => this.standIns.peek(name) === address)) return named;
    return [...named.map((each) => ({ ...each, address })), { host: address, port }];
  }

  private async respond({ id, questions = [] }: Packet): Promise<Packet> {
    const [question] = questions;
    const flags = RECURSION_DESIRED | RECURSION_AVAILABLE;
    const response = { type: 'response', id, flags, questions: questions.slice(0, 1) } as const;
    try {
      return { ...response, answers: question ? await this.answer(question) : [] };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === dns.NODATA) return response;
      const reason = code === dns.NOTFOUND ? 'noSuchName' : 'serverFailure';
      return { ...response, flags: flags | RESPONSE_CODES[reason] };
    }
  }

  private async answer({ name: written, type }: Question): Promise<Answer[]> {
    const name = written.toLowerCase();
    if (!HOST_NAME.test(name)) throw Object.assign(new Error(name), { code: dns.NOTFOUND });
    const records =
      type === 'A' || type === 'AAAA'
        ? (await this.addressesOf(name)).filter((address) => isIPv4(address) === (type === 'A'))
        : await this.otherRecords(name, type);
    return records.map((data) => ({ name: written, type, ttl: TTL_SECONDS, data }) as Answer);
  }

  private async addressesOf(name: string): Promise<string[]> {
    const shown = await this.shownAddresses(name).catch((error: NodeJS.ErrnoException) => {
      if (this.policy.hasProxy) return [];
      this.onFailure(`The server could not look up ${name}: ${error.code}`);
      throw error;
    });
    const addresses = shown.length > 0 ? shown : [this.standInFor(name)];
    for (const address of addresses) {
      const names = new Set([name, ...(this.names.get(address) ?? [])]);
      this.names.set(address, [...names].slice(0, NAMES_PER_ADDRESS));
    }
    return addresses;
  }

  private shownAddresses(name: string): Promise<string[]> {
    if (!this.policy.mayLookUp(name)) return Promise.resolve([]);
    const lookUp = async (): Promise<string[]> =>
      (await dns.lookup(name, { all: true }))
        .map(({ address }) => address)
        .filter((address) => this.policy.mayShow(name, address))
        .slice(0, MAX_ADDRESSES);
    if (!this.recent.has(name)) this.recent.set(name, this.limit(lookUp));
    return this.recent.get(name) ?? this.limit(lookUp);
  }

  /** From 240.0.0.0/8, which is reserved and so is nobody's real address. */
  private standInFor(name: string): string {
    let address = this.standIns.get(name);
    if (!address) {
      const number = ++this.standInCount;
      address = `240.${(number >> 16) & 255}.${(number >> 8) & 255}.${number & 255}`;
      this.standIns.set(name, address);
    }
    return address;
  }

  /** What mail and database clients ask for. A record that names an unreachable host is left out. */
  private async otherRecords(name: string, type: string): Promise<unknown[]> {
    if (!this.policy.mayLookUp(name)) return [];
    const reachable = async <T>(records: T[], hostOf: (record: T) => string): Promise<T[]> => {
      const shown = await Promise.all(
        records
          .slice(0, MAX_RECORDS)
          .map((each) => this.shownAddresses(hostOf(each).toLowerCase()).catch(() => [])),
      );
      return records.filter((_, index) => shown[index]?.length);
    };
    switch (type) {
      case 'TXT':
        return dns.resolveTxt(name);
      case 'CNAME':
      case 'NS':
        return reachable(await (type === 'NS' ? dns.resolveNs : dns.resolveCname)(name), String);
      case 'MX':
        return (await reachable(await dns.resolveMx(name), (mx) => mx.exchange)).map(
          ({ priority, exchange }) => ({ preference: priority, exchange }),
        );
      case 'SRV':
        return (await reachable(await dns.resolveSrv(name), (srv) => srv.name)).map(
          ({ name: target, ...rest }) => ({ ...rest, target }),
        );
      default:
        return [];
    }
  }
}
