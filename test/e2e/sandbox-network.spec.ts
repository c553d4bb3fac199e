import { descendantsOf } from '../../bench/support/process-tree';
import { Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { describeWithHosts } from '../support/ssh-hosts';
import { startNetwork } from '../support/test-network';
import { addPython, processesNaming } from './sandbox-python';

const REQUIREMENTS = ['aiohttp', 'dnspython', 'httpx'];
let box, run, network, mcpPort;

function serve(env = {}) {
  beforeAll(async () => {
    const trust = { NODE_EXTRA_CA_CERTS: network.pemFile };
    box = new Box(mcpPort, { executable: network.executable, env: { ...trust, ...env } });
    await box.start();
    ({ run } = await addPython(box, REQUIREMENTS));
  });
  beforeEach(() => (network.seen.length = 0));
  afterAll(() => box.stop());
}

const talk = (host, port = 7) =>
  run(`
    import socket
    with socket.create_connection(("${host}", ${port}), 20) as s:
        result = s.recv(6).decode()
        s.sendall(b"there")
        s.shutdown(socket.SHUT_WR)
        result += s.makefile().read()
  `);
const addressOf = (name) => run(`import socket; result = socket.gethostbyname("${name}")`);
const aiohttpGet = (...urls) =>
  run(`
    import aiohttp, asyncio
    async def main():
        async with aiohttp.ClientSession() as session:
            async def get(url):
                return await (await session.get(url)).text()
            return await asyncio.gather(*map(get, ${JSON.stringify(urls)}))
    result = asyncio.run(main())
  `);
const httpxGet = (url) => run(`import httpx; result = httpx.get("${url}").text`);
const refused = (destination, why) =>
  new RegExp(`ConnectionRefusedError[^]*\\n${destination} ${why}`);

describeWithHosts('in a network of its own', () => {
  beforeAll(async () => {
    // That network has no package index, so the packages go into the cache first.
    const outside = await startBox();
    await addPython(outside, REQUIREMENTS).finally(() => outside.stop());
    network = await startNetwork((mcpPort = await freePortPair()));
  });
  afterAll(() => network.stop());

  describe('the default policy', () => {
    serve({ MCP_BOX_EGRESS_ALLOW: 'db.lan:80', MCP_BOX_WORKER_CONNECTIONS: '64' });

    it.each(['web.example', '11.22.33.2', 'six.example', '2a00:1122::2', '::ffff:11.22.33.2'])(
      'reaches %s by plain TCP',
      async (host) => expect(await talk(host)).toBe('hello there'),
    );

    it("serves a client that knows no proxy, and trusts the server's extra certificates", async () => {
      const paths = Array.from({ length: 50 }, (_, n) => `web.example/${n}`);
      expect(await aiohttpGet(...paths.map((path) => `https://${path}`))).toEqual(paths);
      expect(await httpxGet('https://web.example/a')).toBe('web.example/a');
      const bundle = await run('result = open(os.environ["SSL_CERT_FILE"]).read()');
      expect(bundle).not.toContain('PRIVATE KEY');
    });

    it('serves other programs too', async () => {
      const code = 'result = subprocess.getoutput("bash -c \'head -c5 </dev/tcp/web.example/7\'")';
      expect(await run(code)).toBe('hello');
    });

    it('tells an open port from a closed one and from a silent host, and forgets abandoned tries', async () => {
      const probe = (host, port, count = 1) =>
        run(`
          import asyncio
          async def probe():
              try:
                  _, writer = await asyncio.wait_for(asyncio.open_connection("${host}", ${port}), 1)
                  return writer.get_extra_info("peername")[0]
              except (OSError, asyncio.TimeoutError) as error:
                  return type(error).__name__
          async def main():
              return sorted(set(await asyncio.gather(*(probe() for _ in range(${count})))))
          result = asyncio.run(main())
        `);
      expect(await probe('web.example', 9)).toEqual(['ConnectionRefusedError']);
      expect(await probe('11.22.34.1', 7, 64)).toEqual(['TimeoutError']);
      await eventually(async () => expect(await probe('web.example', 7)).toEqual(['11.22.33.1']));
    });

    it.each(['10.9.0.2', 'db.lan', 'home.example', '127.0.0.1', '240.1.2.3'])(
      'refuses %s, and says why in the error and the logs',
      async (host) => {
        const why =
          'is not a public address; to let tools reach it, add it to MCP_BOX_EGRESS_ALLOW';
        await expect(talk(host)).rejects.toThrow(refused(`${host}:7`, why));
        expect(network.seen).not.toContainEqual(expect.stringMatching(/^tcp/));
        await eventually(async () => {
          const { items } = await box.must('GET', '/calls?limit=1');
          for (const log of [box.output(), items[0].output])
            expect(log).toContain(`${host}:7 ${why}`);
        });
      },
    );

    it('says so where an import is refused a connection', async () => {
      const { error } = await box.add(
        'early',
        'import socket; socket.create_connection(("db.lan", 7))',
      );
      expect(error).toMatch(refused('db.lan:7', 'is not a public address'));
    });

    it("reaches a listed private host, and never the Box's ports", async () => {
      expect(await aiohttpGet('http://db.lan/a')).toEqual(['db.lan/a']);
      await expect(talk('home.example', box.adminPort)).rejects.toThrow('a port of MCP Box itself');
    });

    it('shows no private address but a listed one', async () => {
      const { mixed, records } = await run(`
        import dns.resolver, socket
        records = {kind: [str(each) for each in dns.resolver.resolve("mail.example", kind)] for kind in ("MX", "SRV", "TXT")}
        result = {"mixed": socket.gethostbyname_ex("mixed.example")[2], "records": records}
      `);
      expect(mixed).toEqual(['11.22.33.1']);
      expect(await addressOf('home.example')).toMatch(/^240\./);
      expect(records).toEqual({
        MX: ['10 web.example.', '10 db.lan.'],
        SRV: ['1 2 7 web.example.'],
        TXT: ['"hello"'],
      });
      await expect(talk('nowhere.example')).rejects.toThrow(
        /gaierror[^]*nowhere.example: ENOTFOUND/,
      );
    });

    it('has no UDP, no raw sockets and no way to change its routes', async () => {
      const send = 's = socket.socket(type=socket.SOCK_DGRAM); s.sendto(b"x", ("11.22.33.1", 53))';
      await expect(run(`import socket; ${send}; s.settimeout(0.2); s.recv(1)`)).rejects.toThrow(
        '11.22.33.1:53 cannot be reached by UDP: tools can use only TCP',
      );
      for (const code of [
        'socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)',
        'socket.socket().setsockopt(socket.SOL_IP, 19, 1)',
        'socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 1)',
      ]) {
        await expect(run(`import socket; ${code}`)).rejects.toThrow('PermissionError');
      }
      const route = await run('result = subprocess.getoutput("ip route del default")');
      expect(route).toContain('not permitted');
    });

    it('survives nonsense sent to its name server', async () => {
      await run(`
        import random, socket
        s, r = socket.socket(type=socket.SOCK_DGRAM), random.Random(1)
        for size in range(200):
            s.sendto(b"\\0\\1\\1\\0\\0\\1" + bytes(6) + r.randbytes(size), ("127.0.0.53", 53))
      `);
      expect(await talk('alias.example')).toBe('hello there');
    });

    it('lets a tool reach its own server, also with a client that uses the proxy', async () => {
      const status = await run(`
        import http.server, httpx
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.handle_request).start()
        result = httpx.get(f"http://localhost:{server.server_port}/").status_code
      `);
      expect(status).toBe(200);
    });

    it('reaches only what a list names, and looks up nothing else', async () => {
      await box.setPolicy('python', {
        network: ['web.example:7', 'alias.example:80', '10.9.0.2:7'],
      });
      const why = 'is not in the "network" list';
      await expect(talk('11.22.33.2')).rejects.toThrow(refused('11.22.33.2:7', why));
      await expect(talk('six.example')).rejects.toThrow(refused('six.example:7', why));
      await expect(talk('web.example', 443)).rejects.toThrow(refused('web.example:443', why));
      await expect(aiohttpGet('http://db.lan')).rejects.toThrow(`db.lan:80 ${why}`);
      expect(new Set(network.seen)).toEqual(new Set(['dns web.example']));

      expect(await aiohttpGet('http://alias.example/')).toEqual(['alias.example/']);
      expect([await talk('web.example'), await talk('10.9.0.2')]).toEqual(
        Array(2).fill('hello there'),
      );
    });

    it('reaches nothing under "none"', async () => {
      await box.setPolicy('python', { network: 'none' });
      for (const host of ['web.example', '11.22.33.1']) {
        await expect(talk(host)).rejects.toThrow(refused(`${host}:7`, 'cannot be reached'));
      }
      expect(network.seen).toEqual([]);
    });

    it('leaves no process behind when the server is killed', async () => {
      const own = descendantsOf(box.pid).map(({ pid }) => String(pid));
      const agents = processesNaming('network.py').filter((pid) => own.includes(pid));
      expect(agents).not.toEqual([]);
      await box.kill();
      await eventually(() => expect(processesNaming('network.py')).not.toContain(agents[0]));
    });
  });

  describe("behind a company's proxy", () => {
    serve({ MCP_BOX_EGRESS_PROXY: 'http://me:p%40ss@10.9.0.3:3128', NO_PROXY: '.alias.example' });
    const proxied = () => network.seen.filter((line) => line.startsWith('proxy'));

    it('sends all traffic through it, by name, but for the exceptions', async () => {
      expect(await talk('outside.example')).toBe('hello there');
      expect(await aiohttpGet('https://web.example/a')).toEqual(['web.example/a']);
      expect(await httpxGet('http://outside.example/b')).toBe('outside.example/b');
      expect(await talk('alias.example')).toBe('hello there');
      expect(proxied()).toEqual([
        'proxy CONNECT outside.example:7',
        'proxy CONNECT web.example:443',
        'proxy GET http://outside.example/b',
      ]);
    });

    it('still refuses what is private', async () => {
      for (const host of ['db.lan', '10.9.0.3']) {
        await expect(talk(host)).rejects.toThrow('is not a public address');
      }
      expect(proxied()).toEqual([]);
      // The proxy might pick this name's private address, so it is not given the name.
      expect(await talk('mixed.example')).toBe('hello there');
      expect(proxied().join()).not.toContain('mixed');
      expect(network.seen).toContain('tcp 11.22.33.1');
    });

    it("passes on the proxy's refusal, and keeps its password", async () => {
      await expect(talk('web.example', 80)).rejects.toThrow(
        'Could not reach web.example:80 through MCP_BOX_EGRESS_PROXY: the proxy answered 403 Not here',
      );
      expect(box.output() + (await run('result = str(os.environ)'))).not.toMatch(/p(@|%40)ss/);
    });

    it('never gives it a name that means its own machine', async () => {
      await expect(talk('a.localhost')).rejects.toThrow('is not a public address');
      expect(proxied()).toEqual([]);
    });
  });
});
