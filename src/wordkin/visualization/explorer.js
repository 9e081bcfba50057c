// Words are rendered only through textContent, value, title and fillText, never parsed as HTML.
const { words, isComplete, encodedMatrix, points, clusters } =
  JSON.parse(document.getElementById("data").text);
const MAX_LABELS = 250; // bounds the overlap test, which is quadratic, in each redraw
const MAX_ZOOM = 500; // times the initial scale; trades separating close points against empty views

// Queries

const bytes = atob(encodedMatrix); // unit vectors as little-endian int16
const matrix = new Float32Array(bytes.length / 2).map(
  (_, i) => ((bytes.charCodeAt(2 * i + 1) << 24 >> 16) | bytes.charCodeAt(2 * i)) / 32767,
);
const dim = matrix.length / words.length;
const getVector = (row) => matrix.subarray(row * dim, (row + 1) * dim);
const lowerCaseWords = words.map((word) => word.toLowerCase());

function findRow(query) {
  const exactRow = words.indexOf(query);
  return exactRow >= 0 ? exactRow : lowerCaseWords.indexOf(query.trim().normalize().toLowerCase());
}

function findNearest(target, excludedRows, k) {
  const norm = Math.sqrt(target.reduce((sum, x) => sum + x * x, 0)) || 1;
  const scored = words.map((_, row) => {
    let dotProduct = 0;
    for (let i = 0; i < dim; i++) dotProduct += target[i] * matrix[row * dim + i];
    return { row, cosine: dotProduct / norm };
  });
  const candidates = scored.filter(({ row }) => !excludedRows.includes(row));
  return candidates.sort((a, b) => b.cosine - a.cosine).slice(0, k);
}

// Map

const canvas = document.querySelector("canvas");
const context = canvas.getContext("2d");
const getColour = (row) => `hsl(${clusters[row] * 137.5}, 60%, 50%)`; // golden-angle hue steps
const getHighlightColour = (row) => (queryRows.includes(row) ? "#c2410c" : "#1d4ed8");
const view = { x: 0, y: 0, scale: 1 };
let initialScale = 1;
let queryRows = [];
let resultRows = [];
let arrows = [];
let labels = [];

const toScreen = (row) => [
  canvas.clientWidth / 2 + (points[row][0] - view.x) * view.scale,
  canvas.clientHeight / 2 + (points[row][1] - view.y) * view.scale,
];

function fitView(rows, fillFraction) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const sorted = Float32Array.from(rows, (row) => points[row][axis]).sort();
    return [sorted[0], sorted.at(-1)];
  });
  view.x = (left + right) / 2;
  view.y = (top + bottom) / 2;
  view.scale = fillFraction * Math.min(
    canvas.clientWidth / Math.max(right - left, 1), canvas.clientHeight / Math.max(bottom - top, 1),
  );
  drawMap();
}

function resetView() {
  fitView([...words.keys()], 0.88);
  initialScale = view.scale;
}

function zoomView(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(Math.max(view.scale * factor, initialScale / 2), initialScale * MAX_ZOOM);
  const shift = 1 / view.scale - 1 / scale; // keeps the point at (x, y) fixed on screen
  view.x += (x - canvas.clientWidth / 2) * shift;
  view.y += (y - canvas.clientHeight / 2) * shift;
  view.scale = scale;
  drawMap();
}

function drawMap() {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  const highlightedRows = [...queryRows, ...resultRows];
  const visibleRows = [...words.keys()].filter((row) => {
    const [x, y] = toScreen(row);
    return x > 0 && x < width && y > 0 && y < height;
  });
  context.globalAlpha = highlightedRows.length ? 0.35 : 0.6;
  const radius = visibleRows.length > 2000 ? 1.6 : 3;
  for (const row of visibleRows) drawPoint(row, radius, getColour(row));
  context.globalAlpha = 1;
  context.strokeStyle = "#c2410c";
  for (const [tail, head] of arrows) drawArrow(toScreen(tail), toScreen(head));
  for (const row of highlightedRows) drawPoint(row, 4.5, getHighlightColour(row));

  labels = [];
  for (const row of highlightedRows) drawLabel(row, "bold 14px", getHighlightColour(row), 10);
  for (const row of visibleRows.slice(0, 8 * MAX_LABELS)) {
    if (labels.length < MAX_LABELS && !highlightedRows.includes(row)) {
      drawLabel(row, "12px", "#414b58", 1);
    }
  }
}

function drawPoint(row, radius, fill) {
  context.fillStyle = fill;
  context.beginPath();
  context.arc(...toScreen(row), radius, 0, 2 * Math.PI);
  context.fill();
}

function drawArrow([x0, y0], [x1, y1]) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  for (const barbAngle of [-0.3, 0.3]) {
    context.moveTo(x1, y1);
    context.lineTo(x1 - 16 * Math.cos(angle + barbAngle), y1 - 16 * Math.sin(angle + barbAngle));
  }
  context.stroke();
}

// Draws the label of `row` at the first of `maxAttempts` offsets that overlaps no earlier label.
function drawLabel(row, font, fill, maxAttempts) {
  context.font = `${font} system-ui, sans-serif`;
  const text = words[row].slice(0, 40);
  const [x, y] = toScreen(row);
  const width = context.measureText(text).width;
  const offsets = [-8, -25, 9, -42, 26].flatMap((dy) => [[6, dy], [-6 - width, dy]]);
  const box = offsets.slice(0, maxAttempts)
    .map(([dx, dy]) => ({ row, left: x + dx, right: x + dx + width, top: y + dy }))
    .find((a) => labels.every(
      (b) => a.right + 6 < b.left || b.right + 6 < a.left || Math.abs(a.top - b.top) > 16,
    ));
  if (!box) return;
  labels.push(box);
  Object.assign(context, {
    fillStyle: fill, strokeStyle: "white", lineWidth: 3, lineJoin: "round",
  });
  context.strokeText(text, box.left, box.top + 12);
  context.fillText(text, box.left, box.top + 12);
}

function findRowAt(x, y) {
  const box = labels.find((b) => b.left <= x && x <= b.right && b.top <= y && y <= b.top + 16);
  let [nearestRow, minDistance] = [box?.row, box ? 0 : 10];
  for (const row of words.keys()) {
    const [pointX, pointY] = toScreen(row);
    const distance = Math.hypot(pointX - x, pointY - y);
    if (distance < minDistance) [nearestRow, minDistance] = [row, distance];
  }
  return nearestRow;
}

let drag = null;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY, distance: 0 };
};
canvas.onpointermove = (event) => {
  if (!drag) {
    canvas.title = words[findRowAt(event.offsetX, event.offsetY)] ?? "";
    return;
  }
  const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
  drag = { x: event.clientX, y: event.clientY, distance: drag.distance + Math.hypot(dx, dy) };
  view.x -= dx / view.scale;
  view.y -= dy / view.scale;
  drawMap();
};
canvas.onpointerup = (event) => {
  const row = drag?.distance < 4 ? findRowAt(event.offsetX, event.offsetY) : undefined;
  if (row !== undefined) selectWord(row);
  drag = null;
};
canvas.onpointercancel = () => (drag = null);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomView(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
}, { passive: false });
document.getElementById("zoom-in").onclick = () => zoomView(1.6);
document.getElementById("zoom-out").onclick = () => zoomView(1 / 1.6);
document.getElementById("reset-view").onclick = resetView;
window.onresize = drawMap;

// Forms

const { search, analogy } = document.forms;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function showResults(form, message, rows, ranking) {
  form.querySelector("p").textContent = message;
  form.querySelector("ol").replaceChildren(...ranking.map(({ row, cosine }) => {
    const button = createElement(
      "button", { type: "button", onclick: () => selectWord(row) },
      createElement("bdi", { textContent: words[row] }),
      createElement("span", { textContent: cosine.toFixed(3) }),
    );
    button.style.setProperty("--bar-width", `${100 * Math.max(cosine, 0)}%`);
    return createElement("li", {}, button);
  }));
  [queryRows, resultRows] = [rows, ranking.map(({ row }) => row)];
  const isAnalogy = rows.length === 3 && resultRows.length > 0;
  arrows = isAnalogy ? [rows.slice(0, 2), [rows[2], resultRows[0]]] : [];
  if (rows.length) fitView([...queryRows, ...resultRows], 0.7);
  else drawMap();
}

function selectWord(row) {
  search.elements.word.value = words[row];
  showResults(search, "", [row], findNearest(getVector(row), [row], 10));
}

function handleSubmit(form, runQuery) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const queries = [...form.querySelectorAll("input")].map((input) => input.value);
    const unknown = queries.find((word) => findRow(word) < 0);
    if (unknown === undefined) runQuery(...queries.map(findRow));
    else if (unknown) showResults(form, `“${unknown}” is not in this page's vocabulary.`, [], []);
    else showResults(form, "Fill in every field.", [], []);
  };
}

handleSubmit(search, selectWord);
handleSubmit(analogy, (a, b, c) => {
  const [from, to] = [getVector(a), getVector(b)];
  const target = getVector(c).map((x, i) => x + to[i] - from[i]);
  showResults(analogy, "", [a, b, c], findNearest(target, [a, b, c], 5));
});

document.oninput = ({ target }) => {
  const prefix = target.value.toLowerCase();
  const matches = words.filter((_, row) => lowerCaseWords[row].startsWith(prefix)).slice(0, 8);
  const options = matches.map((value) => createElement("option", { value }));
  document.getElementById("completions").replaceChildren(...options);
};

document.getElementById("summary").textContent =
  `${isComplete ? "" : "The first "}${words.length.toLocaleString("en")} words, ${dim} dimensions`;
resetView();
