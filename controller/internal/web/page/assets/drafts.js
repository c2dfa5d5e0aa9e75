// What the user has written into a form marked data-draft, kept on this device until it has been sent.
// Passwords are never kept.

import { byId, keepingPlace, toast } from "./patch.js";

/**
 * A try at sending a form. `content` is its fields, so that a repeat gets the same id and other content a new one.
 * @typedef {{id: string, content: string}} Attempt
 * @typedef {{fields: Record<string, string>, photos: string[], attempt?: Attempt, saved?: number}} Draft
 * @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field
 */

const prefix = "orca-draft:";
const keepFor = 30 * 24 * 3600_000;
/** Models scale larger images down anyway, and a phone's uplink is slow. */
const maxPhotoSide = 2048;
const maxPhotoBytes = 1_500_000;

/**
 * Photos by name. The browser's cache has a copy, for after a reload.
 * @type {Map<string, File>}
 */
const photos = new Map();
const photoCache = async () => caches.open("orca-photos");
/**
 * Drafts that the storage has refused.
 * @type {Map<string, Draft>}
 */
const unsaved = new Map();

/**
 * @param {string} name
 * @returns {Draft}
 */
export function load(name) {
  return unsaved.get(name) ?? JSON.parse(localStorage.getItem(prefix + name) ?? '{"fields": {}, "photos": []}');
}

/**
 * @param {string} name
 * @param {Partial<Draft>} change
 */
export function store(name, change) {
  const draft = { ...load(name), ...change, saved: Date.now() };
  try {
    if (Object.keys(draft.fields).length > 0 || draft.photos.length > 0 || draft.attempt) {
      localStorage.setItem(prefix + name, JSON.stringify(draft));
    } else localStorage.removeItem(prefix + name);
    unsaved.delete(name);
  } catch {
    if (!unsaved.has(name)) toast("This browser's storage is full, so the draft will not outlast a reload.", "bad");
    unsaved.set(name, draft);
  }
}

/**
 * Gives a draft to the session that has taken its own session's place.
 * @param {string} from
 * @param {string} to
 */
export function rename(from, to) {
  if (from === to || localStorage.getItem(prefix + from) === null) return;
  store(to, load(from));
  localStorage.removeItem(prefix + from);
}

/**
 * @param {HTMLFormElement} form
 * @returns {Field[]}
 */
export function fieldsOf(form) {
  return [...form.elements]
    .filter((e) => e instanceof HTMLInputElement || e instanceof HTMLTextAreaElement || e instanceof HTMLSelectElement)
    .filter((field) => field.name && !["hidden", "password", "file"].includes(field.type));
}

/**
 * @param {Field} field
 * @returns {field is HTMLInputElement & {type: "checkbox" | "radio"}}
 */
const isChoice = (field) => field.type === "checkbox" || field.type === "radio";
/** @param {Field} field */
const keyOf = (field) => (isChoice(field) ? `${field.name}=${field.value}` : field.name);

/** @param {HTMLFormElement} form */
export function valuesOf(form) {
  const filled = fieldsOf(form).filter((field) => (isChoice(field) ? field.checked : field.value));
  return Object.fromEntries(filled.map((field) => [keyOf(field), field.value]));
}

/** @param {HTMLFormElement} form */
export function save(form) {
  if (form.dataset.draft) store(form.dataset.draft, { fields: valuesOf(form) });
  form.querySelectorAll("textarea").forEach(fit);
}

/** @param {HTMLFormElement} form */
export function restore(form) {
  const draft = load(form.dataset.draft ?? "");
  for (const field of fieldsOf(form)) {
    const value = draft.fields[keyOf(field)];
    if (value === undefined) continue;
    if (isChoice(field)) field.checked = true;
    else if (!(field instanceof HTMLSelectElement) || [...field.options].some((o) => o.value === value)) field.value = value;
  }
  form.toggleAttribute("data-unconfirmed", !!draft.attempt);
  void showPhotos(form);
}

/**
 * Takes what has been sent out of a form, and leaves what was written since and the fields marked data-remember.
 * @param {HTMLFormElement} form
 * @param {Record<string, string>} sent
 * @param {string[]} sentPhotos
 */
export function clear(form, sent, sentPhotos) {
  for (const field of fieldsOf(form).filter((field) => !field.hasAttribute("data-remember"))) {
    const value = sent[keyOf(field)] ?? "";
    if (isChoice(field)) field.checked = field.defaultChecked;
    else if (field instanceof HTMLSelectElement) field.selectedIndex = 0;
    else if (field.value.startsWith(value)) field.value = field.value.slice(value.length).trimStart();
  }
  save(form);
  removePhotos(form, sentPhotos);
}

/**
 * Makes a text area as tall as its text.
 * @param {HTMLTextAreaElement} area
 */
export function fit(area) {
  area.style.height = "auto";
  if (area.value && area.scrollHeight > 0) area.style.height = `${area.scrollHeight + area.offsetHeight - area.clientHeight}px`;
}

/**
 * @param {HTMLFormElement} form
 * @param {File[]} files
 */
export async function addPhotos(form, files) {
  const draft = form.dataset.draft ?? "";
  for (const file of files) {
    try {
      const photo = await shrink(file);
      const name = `/photo/${crypto.randomUUID()}/${encodeURIComponent(photo.name)}`;
      photos.set(name, photo);
      // Without the cache, the photo lasts until a reload, and its loss is reported then.
      await photoCache()
        .then((cache) => cache.put(name, new Response(photo)))
        .catch(() => {});
      store(draft, { photos: [...load(draft).photos, name] });
    } catch {
      toast(`${file.name} is not an image that this browser can read.`, "bad");
    }
  }
  await showPhotos(form);
}

/** @param {File} file */
async function shrink(file) {
  const image = await createImageBitmap(file);
  if (file.size <= maxPhotoBytes && /^image\/(png|jpeg|gif|webp)$/.test(file.type)) return file;
  const scale = Math.min(maxPhotoSide / Math.max(image.width, image.height), 1);
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  /** @type {Blob | null} */
  const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.88));
  if (!blob) throw new Error("the image cannot be encoded");
  return new File([blob], `${file.name.replace(/\.[^.]*$/, "")}.jpg`);
}

/** @param {string} name */
export async function photo(name) {
  if (!photos.has(name)) {
    const kept = await photoCache()
      .then((cache) => cache.match(name))
      .catch(() => undefined);
    if (kept) photos.set(name, new File([await kept.blob()], decodeURIComponent(name.split("/")[3] ?? "photo")));
  }
  return photos.get(name);
}

/** @param {string} name */
function forgetPhoto(name) {
  photos.delete(name);
  photoCache()
    .then((cache) => cache.delete(name))
    .catch(() => {});
}

/**
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
function removePhotos(form, names) {
  if (!form.dataset.draft || names.length === 0) return;
  store(form.dataset.draft, { photos: load(form.dataset.draft).photos.filter((name) => !names.includes(name)) });
  names.forEach(forgetPhoto);
  void showPhotos(form);
}

/** @param {HTMLFormElement} form */
async function showPhotos(form) {
  const shelf = form.querySelector("[data-photos]");
  if (!shelf) return;
  const names = load(form.dataset.draft ?? "").photos;
  const files = await Promise.all(names.map(photo));
  const lost = names.filter((_, i) => !files[i]);
  if (lost.length > 0) {
    toast("This browser has not kept a photo of the draft. Attach it again.", "bad");
    return removePhotos(form, lost);
  }
  keepingPlace(() => shelf.replaceChildren(...files.map((file, i) => thumbnail(file, () => removePhotos(form, names.slice(i, i + 1))))));
}

/**
 * @param {File | undefined} file
 * @param {() => void} remove
 */
function thumbnail(file, remove) {
  const tile = document.importNode(/** @type {HTMLTemplateElement} */ (byId("photo")).content, true);
  const [canvas, button] = [tile.querySelector("canvas"), tile.querySelector("button")];
  if (!file || !canvas || !button) return tile;
  button.setAttribute("aria-label", `Remove ${file.name}`);
  button.addEventListener("click", remove);
  void createImageBitmap(file).then((image) => {
    const side = Math.min(image.width, image.height);
    canvas
      .getContext("2d")
      ?.drawImage(image, (image.width - side) / 2, (image.height - side) / 2, side, side, 0, 0, canvas.width, canvas.height);
  });
  return tile;
}

for (const key of Object.keys(localStorage).filter((key) => key.startsWith(prefix))) {
  const draft = load(key.slice(prefix.length));
  if ((draft.saved ?? 0) < Date.now() - keepFor) {
    draft.photos.forEach(forgetPhoto);
    localStorage.removeItem(key);
  }
}
