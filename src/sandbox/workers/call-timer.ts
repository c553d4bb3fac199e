import type { SandboxCall } from '../program';

/** A call's timeout. For a runbook, it restarts if a nested call waited for approval during that time. */
export function callTimer(
  { nested }: SandboxCall,
  seconds: number,
  onTimeout: () => void,
): NodeJS.Timeout {
  if (!nested) return setTimeout(onTimeout, seconds * 1000);
  const timer = setTimeout(() => {
    if (nested.msSinceApprovalWait() < seconds * 1000) timer.refresh();
    else onTimeout();
  }, seconds * 1000);
  return timer;
}
