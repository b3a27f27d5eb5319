// Stored images. Each is a data: URL in an <img>, where SVG runs no script and has no origin.

import { unless } from "../core/api.js";
import { button, dialog, h, note } from "../core/dom.js";
import { extension, name, size } from "../core/format.js";
import { part } from "../core/part.js";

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
  return TYPES.get(extension(file.path));
}

function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

async function load(files, { path, hash }, at) {
  const file = await files.get("stat", { path, at }).catch(unless("not_found"));
  if (hash && file?.hash !== hash) return { problem: "This image can be shown once it is stored." };
  if (!imageType(file)) return { problem: `There is no image at ${path}.` };
  if (file.size > LARGEST_IMAGE) return { problem: "This image is too large to show." };
  const src = await dataUrl(new Blob([await files.bytes(path, at)], { type: imageType(file) }));
  const decoded = h("img", { src }).decode();
  return decoded.then(
    () => ({ src }),
    () => ({ problem: "This file is not a valid image." }),
  );
}

function zoom(path, { src, alt, naturalWidth, width }) {
  const picture = h("img", { src, alt });
  const level = h("span.muted.grow", { role: "status" });
  const actual = naturalWidth || width;
  let scale;
  const setScale = (wanted) => {
    scale = Math.min(Math.max(wanted, 1 / 16), 32);
    picture.style.width = `${actual * scale}px`;
    picture.classList.toggle("magnified", scale > 2);
    level.textContent = `${Math.round(scale * 100)}%`;
  };
  const controls = [
    button("Zoom out", () => setScale(scale / 2)),
    button("Actual size", () => setScale(1)),
    button("Zoom in", () => setScale(scale * 2)),
  ];
  const frame = h("div.frame", { tabindex: 0, role: "region", "aria-label": "Image" }, picture);
  dialog("zoom", name(path), frame, h("div.dialog-foot", null, level, controls));
  setScale(1);
}

/** The image at `file.path` as of step `at`. With a `file.hash`, only if it is that content. */
export function picture(files, file, at, alt) {
  const onclick = ({ currentTarget }) => zoom(file.path, currentTarget.querySelector("img"));
  return part(["image", files.name, file.path, at, alt], {
    inputs: file.hash,
    look: "fixed",
    load: () => load(files, file, at),
    draw: ({ src, problem }) =>
      src
        ? button(h("img", { src, alt }), onclick, { class: "picture", title: "Zoom" })
        : note(problem),
  });
}

export function figure(files, file, at, caption) {
  const frame = h("div.frame", null, picture(files, file, at, `${caption}: ${file.path}`));
  return h("figure", null, frame, h("figcaption", null, `${caption} · ${size(file.size)}`));
}
