// Shows one answer at a time, stores each label under its labeller's name, and saves a CSV sheet.

/**
 * @typedef {object} Block One rubric, context passage, turn, tool call or answer.
 * @property {string} kind
 * @property {string} heading
 * @property {string} text
 *
 * @typedef {object} Row
 * @property {string} id
 * @property {string} caseId
 * @property {Block[]} blocks
 * @property {Record<string, string>} cells The saved sheet's cells, escaped for spreadsheets.
 *
 * @typedef {{id: string, fileStem: string, columns: string[], rows: Row[]}} Sheet
 * @typedef {"localStorage" | "sessionStorage"} StorageArea
 */

/** Characters that are invisible or that reorder the text around them. */
const INVISIBLE_CHARACTER = /((?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200B\u2060\uFEFF\u{E0000}-\u{E007F}])/u;

/** The id of the button that each key presses. @type {Record<string, string | undefined>} */
const BUTTON_BY_KEY = { y: "yes", n: "no", b: "back", backspace: "back", arrowleft: "back", arrowright: "next" };

/** Touch screens do not all report a click count, so a tap this soon after a label is a double tap. */
const DOUBLE_TAP_INTERVAL_MS = 350;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function getTypedElement(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no element #${id} of type ${type.name}`);
}

/** @param {string} id */
function getElement(id) {
  return getTypedElement(id, HTMLElement);
}

/** @param {string} id */
function getButton(id) {
  return getTypedElement(id, HTMLButtonElement);
}

const main = getElement("sheet");
const nameField = getTypedElement("name", HTMLInputElement);
/** @type {Sheet} */
const sheet = JSON.parse(main.dataset.sheet ?? "");
const { rows } = sheet;

/** Values that browser storage rejected. @type {Map<string, string>} */
const fallbackStorage = new Map();
let hasUnsavedChanges = false;
/** Empty until a name is entered. */
let labeller = "";
/** The index of the displayed row. `rows.length` is the save view. */
let rowIndex = 0;
let lastLabelClickTime = -Infinity;

/**
 * @param {StorageArea} area
 * @param {string} key
 */
function readStorage(area, key) {
  try {
    return fallbackStorage.get(key) ?? window[area].getItem(key) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {StorageArea} area
 * @param {string} key
 * @param {string} value Empty to remove the key.
 */
function writeStorage(area, key, value) {
  try {
    if (value) window[area].setItem(key, value);
    else window[area].removeItem(key);
    fallbackStorage.delete(key);
  } catch {
    fallbackStorage.set(key, value);
    getElement("no-storage").hidden = false;
  }
}

/** The name is in session storage: it survives a reload, and a new tab asks for it again. */
const LABELLER_KEY = `oloproof-labeller:${sheet.id}`;

/**
 * One key per sheet, labeller and field, so that neither two people nor two tabs overwrite each other.
 * @param {string} field
 */
function getStorageKey(field) {
  return JSON.stringify(["oloproof-labels", sheet.id, labeller.toLowerCase(), field]);
}

/** @param {Row} row */
function getLabel(row) {
  const label = readStorage("localStorage", getStorageKey(row.id));
  return label === "yes" || label === "no" ? label : "";
}

/**
 * Sets the text of `element`, with each invisible character replaced by its code point.
 * @param {HTMLElement} element
 * @param {string} text
 */
function setVisibleText(element, text) {
  const fragment = document.createDocumentFragment();
  for (const [index, segment] of text.split(INVISIBLE_CHARACTER).entries()) {
    if (index % 2 === 1) {
      const marker = fragment.appendChild(document.createElement("span"));
      marker.className = "code-point";
      // An explicit direction excludes the marker's Latin letters from the block's `dir="auto"`.
      marker.dir = "ltr";
      marker.textContent = `U+${(segment.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
    } else if (segment) {
      fragment.append(segment);
    }
  }
  element.replaceChildren(fragment);
}

/** @param {Block} block */
function createBlockElement(block) {
  const section = document.createElement("section");
  section.className = block.kind;
  setVisibleText(section.appendChild(document.createElement("h2")), block.heading);
  const body = section.appendChild(document.createElement("div"));
  body.className = "card text";
  body.dir = "auto";
  setVisibleText(body, block.text);
  return section;
}

function renderProgress() {
  if (!labeller) return;
  const row = rows.at(rowIndex);
  const labelledCount = rows.filter(getLabel).length;
  const remainingCount = rows.length - labelledCount;
  getElement("position").textContent = row ? `Answer ${rowIndex + 1} of ${rows.length}` : "Save";
  getElement("counts").textContent = `${labelledCount} labelled, ${remainingCount} to go`;
  getTypedElement("progress", HTMLProgressElement).value = labelledCount;
  for (const label of ["yes", "no"]) {
    getButton(label).setAttribute("aria-pressed", String(row !== undefined && getLabel(row) === label));
  }
  for (const id of ["yes", "no", "next", "finish"]) getButton(id).disabled = !row;
  getButton("back").disabled = rowIndex === 0;
  getButton("save").disabled = getButton("clear").disabled = labelledCount === 0;
  getElement("unlabelled").hidden = remainingCount === 0;
  const subject = remainingCount === 1 ? "1 answer has" : `${remainingCount} answers have`;
  getElement("save-title").textContent = remainingCount === 0 ? "Every answer has a label" : `${subject} no label yet`;
}

/** @param {"start-view" | "answer-view" | "save-view"} viewId */
function showView(viewId) {
  for (const id of ["start-view", "answer-view", "save-view"]) getElement(id).hidden = id !== viewId;
  getElement("status").hidden = getElement("controls").hidden = viewId === "start-view";
}

/** @param {number} index */
function showRow(index) {
  rowIndex = Math.max(0, Math.min(index, rows.length));
  writeStorage("localStorage", getStorageKey("row-index"), String(rowIndex));
  const row = rows.at(rowIndex);
  showView(row ? "answer-view" : "save-view");
  getElement("saved").textContent = "";
  if (row) {
    getElement("no-text").hidden = row.blocks.some((block) => block.kind === "answer" || block.kind === "tool_call");
    const fragment = document.createDocumentFragment();
    for (const block of row.blocks) fragment.append(createBlockElement(block));
    getElement("blocks").replaceChildren(fragment);
    setVisibleText(getElement("case"), row.caseId);
  }
  renderProgress();
  // With the focus on `main`, Space scrolls the answer and cannot activate the last button again.
  main.focus();
  main.scrollTop = 0;
}

/** The labeller's name is in the file name, so that two people's downloads are distinguishable. */
function getFileName() {
  const suffix = labeller.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  return `${[sheet.fileStem, [...suffix].slice(0, 30).join("")].filter(Boolean).join("-")}.csv`;
}

/** @param {string} name Empty to ask for a name. */
function setLabeller(name) {
  labeller = name;
  writeStorage("sessionStorage", LABELLER_KEY, name);
  if (name) {
    getElement("labeller").textContent = name;
    getElement("command").textContent = `oloproof labels import ${getFileName()} SCORES`;
    showRow(Number.parseInt(readStorage("localStorage", getStorageKey("row-index")), 10) || 0);
  } else {
    showView("start-view");
    nameField.value = "";
    getButton("start").disabled = true;
    nameField.focus();
  }
}

function getEnteredName() {
  return nameField.value.normalize().replace(/[\p{Cc}\s]+/gu, " ").trim();
}

/**
 * @param {"yes" | "no"} label
 * @param {MouseEvent} event Its `detail` is the click count, which is 0 for a key press.
 */
function recordLabel(label, event) {
  if (event.detail > 0) {
    // The second click of a double click would label the next answer before it is read.
    const isTap = event instanceof PointerEvent && event.pointerType === "touch";
    if (event.detail > 1 || (isTap && event.timeStamp - lastLabelClickTime < DOUBLE_TAP_INTERVAL_MS)) {
      main.focus();
      return;
    }
    lastLabelClickTime = event.timeStamp;
  }
  writeStorage("localStorage", getStorageKey(rows[rowIndex].id), label);
  hasUnsavedChanges = true;
  showRow(rowIndex + 1);
}

/**
 * Prefixes an apostrophe to text that a spreadsheet would evaluate. `labels import` removes it.
 * @param {string} text
 */
function escapeFormula(text) {
  return /^'*\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
}

/** @param {string[]} cells */
function formatCsvLine(cells) {
  return cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",") + "\n";
}

function saveSheet() {
  const lines = [formatCsvLine(sheet.columns)];
  for (const row of rows) {
    /** @type {Record<string, string>} */
    const cells = { ...row.cells, label: getLabel(row), labelled_by: escapeFormula(labeller) };
    lines.push(formatCsvLine(sheet.columns.map((column) => cells[column])));
  }
  const link = document.createElement("a");
  // The byte order mark makes spreadsheets decode the file as UTF-8.
  link.href = URL.createObjectURL(new Blob(["\uFEFF", ...lines], { type: "text/csv" }));
  link.download = getFileName();
  link.click();
  hasUnsavedChanges = false;
  getElement("saved").textContent = `Look for ${link.download} in your downloads. If it got a new name, use that below.`;
}

function clearLabels() {
  if (!confirm(`Clear every label that ${labeller} gave on this page? A saved sheet is not changed.`)) return;
  for (const row of rows) writeStorage("localStorage", getStorageKey(row.id), "");
  hasUnsavedChanges = false;
  showRow(0);
}

/**
 * The lowercase key name. If the layout or an input method produces no ASCII character, it is the
 * letter at the same physical position on a US keyboard.
 * @param {KeyboardEvent} event
 */
function getKeyName(event) {
  const isAscii = /^[ -~]$/.test(event.key);
  const usesPosition = !isAscii && event.code.startsWith("Key");
  return (usesPosition ? event.code.slice("Key".length) : event.key).toLowerCase();
}

/** @param {KeyboardEvent} event */
function handleShortcut(event) {
  const id = BUTTON_BY_KEY[getKeyName(event)];
  if (!id || !labeller || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // Auto-repeat would label answers before they are read.
  if (!event.repeat) getButton(id).click();
}

/** @type {Record<string, (event: MouseEvent) => void>} */
const CLICK_HANDLERS = {
  start: () => setLabeller(getEnteredName()),
  "change-name": () => setLabeller(""),
  yes: (event) => recordLabel("yes", event),
  no: (event) => recordLabel("no", event),
  back: () => showRow(rowIndex - 1),
  next: () => showRow(rowIndex + 1),
  finish: () => showRow(rows.length),
  resume: () => showRow(rows.findIndex((row) => !getLabel(row))),
  save: saveSheet,
  clear: clearLabels,
};
for (const [id, handler] of Object.entries(CLICK_HANDLERS)) getButton(id).addEventListener("click", handler);

document.addEventListener("keydown", handleShortcut);
nameField.addEventListener("input", () => (getButton("start").disabled = getEnteredName() === ""));
nameField.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing) getButton("start").click();
});
window.addEventListener("storage", renderProgress);
window.addEventListener("beforeunload", (event) => {
  if (hasUnsavedChanges && fallbackStorage.size > 0) event.preventDefault();
});

setLabeller(readStorage("sessionStorage", LABELLER_KEY));
