import type { SandboxCall } from '../program';

/** A runbook's time starts again for as long as one of its calls has been waiting for a person. */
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
