import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import {
  AddressRefusedError,
  ownAddresses,
  pinnedLookup,
  resolveChecked,
} from '../../common/public-address';
import { definitions } from '../../config/definitions';
import type { HostAndPort } from '../../config/parsers';
import { Settings } from '../../config/settings';
import { type EgressPolicy, judge } from './egress-policy';
import { formatTarget, ProxyError } from './proxy-request';

const ALLOW_SETTING = definitions.sandbox.egressAllow.name;

/** Opens connections on behalf of tools, to addresses that the policy permits. */
@Injectable()
export class EgressDialer {
  constructor(private readonly settings: Settings) {}

  /** Rejects with `ProxyError`. The signal destroys the socket, even once it is connected. */
  async dial(target: HostAndPort, signal: AbortSignal): Promise<Socket> {
    const policy = this.policy();
    try {
      const addresses = await resolveChecked(
        target.host,
        (address) => judge(target, address, policy) === 'allowed',
      );
      signal.throwIfAborted();
      const socket = connect({
        ...target,
        lookup: pinnedLookup(addresses),
        autoSelectFamily: true,
        allowHalfOpen: true,
        noDelay: true,
        signal,
      });
      socket.on('error', () => socket.destroy());
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      if (error instanceof AddressRefusedError) throw refusal(target, error.addresses, policy);
      const { code, message } = error as NodeJS.ErrnoException;
      throw new ProxyError(502, `Could not reach ${formatTarget(target)}: ${code ?? message}`);
    }
  }

  private policy(): EgressPolicy {
    const { listen, sandbox } = this.settings;
    return {
      allow: sandbox.egressAllow,
      boxPorts: listen ? [listen.mcpPort, listen.adminPort] : [],
      ownAddresses: ownAddresses(),
    };
  }
}

function refusal(target: HostAndPort, addresses: readonly string[], policy: EgressPolicy): Error {
  const why = addresses.some((address) => judge(target, address, policy) === 'box')
    ? `is a port of MCP Box itself, which tools never reach, even through ${ALLOW_SETTING}`
    : `is not a public address; to let tools reach it, add it to ${ALLOW_SETTING}`;
  return new ProxyError(403, `${formatTarget(target)} ${why}`);
}
