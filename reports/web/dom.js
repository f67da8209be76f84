// Building the page. Strings only ever become text nodes or attributes, so users' names stay text.

/** @typedef {import('./types.js').Child} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} id @returns {HTMLElement} */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children @returns {E}
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function html(tag, attributes = {}, children = []) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {Element}
 */
export function svg(tag, attributes, children = []) {
  return filled(document.createElementNS(byId('logo').namespaceURI, tag), attributes, children);
}

/** @param {Child} text @param {() => void} act @param {Attributes} attributes */
export function button(text, act, attributes = {}) {
  const element = html('button', {type: 'button', ...attributes}, [text]);
  element.addEventListener('click', act);
  return element;
}

/** @param {string} text */
export function note(text) {
  return html('p', {class: 'note'}, [text]);
}

/** @param {Child[]} children */
export function panel(children) {
  return html('div', {class: 'card'}, children);
}

/** @param {string} id @param {string} title @param {string} caption @param {Child[]} children */
export function card(id, title, caption, children) {
  return html('div', {class: 'card', id}, [html('h3', {}, [title]), note(caption), ...children]);
}

/**
 * Side by side, where there is room.
 * @param {Child[]} cards
 */
export function sideBySide(cards) {
  return html('div', {class: 'columns'}, cards);
}

/**
 * Adds to the page, and to the list of contents if there is a title.
 * @param {string | null} title @param {Child[]} cards
 */
export function addSection(title, cards) {
  const id = (title || 'overview').toLowerCase().replace(/ /g, '-');
  const main = /** @type {HTMLElement} */ (document.querySelector('main'));
  main.append(html('section', {id}, [
    title && html('h2', {}, [title]),
    html('div', {class: 'stack'}, cards),
  ]));
  if (title) byId('contents').append(html('a', {href: `#${id}`}, [title]));
}

/** @param {[string, string | null][]} facts Those with no value are left out. */
export function factList(facts) {
  return html('dl', {class: 'facts'}, facts.map(([name, value]) =>
    value !== null && html('div', {}, [html('dt', {}, [name]), html('dd', {}, [value])])));
}

/** @param {[string, string | null, string | null][]} figures Each one's name, value and aside. */
export function headline(figures) {
  return panel([html('dl', {class: 'figures'}, figures.map(([name, value, aside]) =>
    value !== null && html('div', {}, [
      html('dt', {}, [name]),
      html('dd', {}, [value, html('small', {}, [aside])]),
    ])))]);
}

/**
 * It copies the text, and says so.
 * @param {string} text @param {string} title
 */
export function copyButton(text, title = 'Copy') {
  const element = button(title, async () => {
    try {
      await navigator.clipboard.writeText(text);
      element.textContent = 'Copied';
    } catch (refusal) { // A page that is served without TLS has no clipboard.
      window.prompt('Copy this command:', text);
    }
    setTimeout(() => { element.textContent = title; }, 1500);
  }, {class: 'copy', title: text});
  return element;
}

/**
 * A whole command, to copy to a shell. Where it can, a line breaks between two options.
 * @param {string} command
 */
export function commandBox(command) {
  const words = command.split(/ (?=-|cubesim )/);
  return html('div', {class: 'command'}, [
    html('code', {class: 'typed'},
      words.flatMap((word, i) => [i > 0 && ' ', html('span', {}, [word])])),
    copyButton(command),
  ]);
}
