/**
 * What the standard library, compilers and common C libraries read. None of it names the host, its
 * users or its network, so machine-id, hostname, networks and gitconfig are not here.
 */
export const SYSTEM_FILES = [
  // socket
  '/etc/protocols',
  '/etc/services',
  // platform and distro
  '/etc/debian_version',
  '/etc/lsb-release',
  '/etc/os-release',
  '/etc/redhat-release',
  // locale, curses and tzlocal
  '/etc/locale.alias',
  '/etc/terminfo',
  '/etc/timezone',
  // mimetypes and libmagic
  '/etc/apache2/mime.types',
  '/etc/httpd/conf/mime.types',
  '/etc/magic',
  // Documents and images
  '/etc/ImageMagick-6',
  '/etc/ImageMagick-7',
  '/etc/papersize',
  '/usr/local/share/fonts',
  // Builds, cffi and ctypes.util
  '/etc/ld.so.conf',
  '/etc/ld.so.conf.d',
  '/usr/include',
  '/usr/local/include',
];
