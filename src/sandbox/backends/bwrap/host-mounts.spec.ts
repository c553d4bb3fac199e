import { refusalOf } from './host-mounts';
import { MountTable } from './mount-table';

const table = new MountTable(`\
1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 8:1 /home/me /srv/my\\040home rw shared:1 - ext4 /dev/sda1 rw
3 1 8:1 /home/me/.ssh/keys /srv/files/keys ro - ext4 /dev/sda1 rw
4 1 0:5 / /srv/chroot/proc rw shared:2 master:1 - proc proc rw
5 1 8:2 / /mnt/disk rw - xfs /dev/sdb rw
`);
const forbidden = [{ path: '/home/me/.ssh', what: 'keys' }];

it.each([
  ['/srv/my home', 'overlaps /home/me/.ssh, keys'],
  ['/srv/my home/.ssh', 'overlaps /home/me/.ssh, keys'],
  ['/srv/files', 'overlaps /home/me/.ssh, keys'],
  ['/srv/chroot', 'holds a proc file system, which belongs to the kernel'],
  ['/srv/chroot/proc/1', 'holds a proc file system, which belongs to the kernel'],
  ['/srv/my home/work', undefined],
  ['/home/me/.ssh-notes', undefined],
  ['/mnt/disk/home/me', undefined],
])("sees through the host's own mounts: %s %s", (source, reason) => {
  expect(refusalOf(source, false, forbidden, table)).toBe(reason);
});
