import { explainSshFailure } from './ssh-failure';

const PROXY_GONE = 'Connection closed by UNKNOWN port 65535';

it.each([
  ['ssh: connect to host h port 22: Connection refused', /refused.*check_hosts/],
  ['ssh: connect to host h port 22: Operation timed out', /timed out.*check_hosts/],
  ['ssh: connect to host h port 22: No route to host', /unreachable.*check_hosts/],
  ['ssh: Could not resolve hostname h: Name or service not known', /DNS.*add_host/],
  ['Host key verification failed.', /not known.*trust_host/],
  [
    '@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\r\nHost key verification failed.',
    /has changed.*trust_host/,
  ],
  ['u@h: Permission denied (publickey).', /failed: authentication.*copy_id/],
  [`u@j: Permission denied (publickey).\r\n${PROXY_GONE}`, /at a jump host.*copy_id.*u@j/],
  [`stdio forwarding failed\r\n${PROXY_GONE}`, /jump host cannot reach it/],
  ['channel 0: open failed: administratively prohibited', /forbids forwarding/],
  [PROXY_GONE, /jump host or proxy failed.*check_hosts/],
  ['something new', /check_hosts.*something new/],
])('explains %j', (stderr, expected) => {
  expect(explainSshFailure('web', stderr)).toMatch(expected);
});
