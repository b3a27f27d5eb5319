// Stored images. Each is a data: URL in an <img>, where SVG runs no script and has no origin.

import { h, loader, note } from "./dom.js";
import { size } from "./format.js";

const LARGEST_IMAGE = 8 * 1024 * 1024;
const TYPES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
  ["avif", "image/avif"],
  ["bmp", "image/bmp"],
  ["svg", "image/svg+xml"],
]);

export function imageType(file) {
  if (file?.kind !== "file") return undefined;
  if ([...TYPES.values()].includes(file.mime_type)) return file.mime_type;
  return TYPES.get(file.path.split(".").pop().toLowerCase());
}

function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Shows `file` as it was at record `at`, if its bytes were stored there. */
export function image(files, file, at, caption) {
  const frame = h("div.frame");
  loader(frame)(async () => {
    if (file.size > LARGEST_IMAGE) return note("This image is too large to show.");
    const stored = at !== null && (await files.get("stat", { path: file.path, at }));
    if (stored.hash !== file.hash) return note("This image can be shown once it is stored.");
    const blob = new Blob([await files.bytes(file.path, at)], { type: imageType(file) });
    const onerror = () => frame.replaceChildren(note("This file is not a valid image."));
    return h("img", { src: await dataUrl(blob), alt: `${caption}: ${file.path}`, onerror });
  });
  return h("figure", null, frame, h("figcaption", null, `${caption} · ${size(file.size)}`));
}
