// Describes a page as a tree, and changes the document only where it differs from the last tree, so typing, focus and
// scrolling survive an update. Text only ever becomes text nodes and attribute values.

const SVG_TAGS = new Set(["svg", "path", "rect", "title"]);
const SVG = "http://www.w3.org/2000/svg";

/**
 * `h("a.button", {href}, "Open")`. The properties are optional. Besides attributes they may be `on<event>` handlers,
 * `key` for an item of a list, and `mounted`, which is called with a new element once it is in the document.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return new Tree(tag, { ...props, class: className || null }, slots(rest, "", new Map()));
}

class Tree {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

// A child is known by its key or else its place. Absent children keep their place, so that their siblings stay put.
function slots(children, path, found) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) slots(child, `${path}${index}.`, found);
    else if (child instanceof Tree) found.set(`${path}${child.tag} ${child.props.key ?? `#${index}`}`, child);
    else if (child || child === 0) found.set(`${path}${index}`, String(child));
  });
  return found;
}

const drawn = new WeakMap();

export function draw(root, ...children) {
  const mounts = [];
  patch(root, h(root.localName, { id: root.id }, children), mounts);
  mounts.forEach((mount) => mount());
}

function patch(element, tree, mounts) {
  const before = drawn.get(element) ?? { tree: { props: {} }, nodes: new Map() };
  if (before.tree === tree) return;
  for (const name of Object.keys({ ...before.tree.props, ...tree.props })) {
    if (tree.props[name] !== before.tree.props[name]) set(element, name, tree.props[name]);
  }
  for (const [slot, node] of before.nodes) if (!tree.children.has(slot)) node.remove();
  const nodes = new Map();
  let next = element.firstChild;
  for (const [slot, child] of tree.children) {
    const node = before.nodes.get(slot) ?? create(child, mounts);
    if (child instanceof Tree) patch(node, child, mounts);
    else if (node.data !== child) node.data = child;
    if (node === next) next = node.nextSibling;
    else element.insertBefore(node, next);
    nodes.set(slot, node);
  }
  drawn.set(element, { tree, nodes });
}

function create(child, mounts) {
  if (!(child instanceof Tree)) return document.createTextNode(child);
  const element = SVG_TAGS.has(child.tag) ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
  if (child.props.mounted) mounts.push(() => child.props.mounted(element));
  return element;
}

// `value` and `checked` are set as attributes, which a browser ignores once the user has edited the control.
function set(element, name, value) {
  if (name === "key" || name === "mounted") return;
  if (name.startsWith("on")) element[name] = value || null;
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}
