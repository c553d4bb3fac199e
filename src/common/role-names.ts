/** A role's name is also the name of its file in the file store. */
export const ROLE_NAME = /^[A-Za-z\d][\w-]{0,63}$/;
export const ROLE_NAME_RULE =
  'up to 64 letters, digits, "-" and "_", beginning with a letter or a digit';
