// What the page shows is in the address's fragment, so that links, back and reload work.

/** A query string, without the fields that have no value. */
export function encode(fields) {
  const given = Object.entries(fields).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given).toString();
}

/** The fields in the fragment of `address`. */
export function fieldsOf(address) {
  return Object.fromEntries(new URLSearchParams(address.split(/#(.*)/s)[1]));
}

export const route = () => fieldsOf(location.hash);

/** The address of this view with some fields changed. */
export const here = (fields) => `#${encode({ ...route(), ...fields })}`;

/** The address of a view in this namespace. */
export const to = (view, fields) => `#${encode({ ns: route().ns, view, ...fields })}`;

export function go(address) {
  location.hash = address;
}
