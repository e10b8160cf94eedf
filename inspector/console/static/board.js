"use strict";

// A board's page: zooming its faces, and drawing marks on them.
const NUMBER_PX = 17;
const boards = $$(".board");
const { width, height } = boards[0].viewBox.baseVal;
const pixelAt = (board, x, y) => new DOMPoint(x, y).matrixTransform(board.getScreenCTM().inverse());
// Marks are in the image's pixels, which are drawn as much taller than wide as they are on the board.
const tallness = Number(boards[0].dataset.tallness);
const boxOf = (text) => text.split(",").map((at, index) => at * (index % 2 ? tallness : 1));
const boardOf = (face) => boards.find((board) => board.dataset.face === face) ?? boards[0];

// A viewer cannot centre a place near an edge, so the place itself is remembered until it is scrolled away.
const foci = new Map();
let zoom = 0;

function focusOf(board) {
  const viewer = board.parentElement;
  const kept = foci.get(board);
  if (kept?.left === viewer.scrollLeft && kept?.top === viewer.scrollTop) return kept;
  const frame = viewer.getBoundingClientRect();
  const { x, y } = pixelAt(board, frame.x + viewer.clientWidth / 2, frame.y + viewer.clientHeight / 2);
  return { x, y };
}

function zoomTo(scale, places = boards.map(focusOf)) {
  zoom = scale;
  boards.forEach((board, at) => {
    const viewer = board.parentElement;
    const { x, y } = places[at];
    board.style.width = zoom ? `${width * zoom}px` : "";
    board.style.height = zoom ? `${height * zoom}px` : "";
    board.classList.toggle("zoomed", zoom >= 1);
    viewer.scrollTo(x * zoom - viewer.clientWidth / 2, y * zoom - viewer.clientHeight / 2);
    foci.set(board, { x, y, left: viewer.scrollLeft, top: viewer.scrollTop });
  });
  sizeNumbers();
}

function sizeNumbers() {
  for (const board of boards) board.setAttribute("font-size", NUMBER_PX / board.getScreenCTM().a);
}

function show(button) {
  const [x0, y0, x1, y1] = boxOf(button.dataset.box);
  const board = boardOf(button.dataset.face);
  const viewer = board.parentElement;
  const places = boards.map((each) => (each === board ? { x: (x0 + x1) / 2, y: (y0 + y1) / 2 } : focusOf(each)));
  const fits = 0.7 * Math.min(viewer.clientWidth / (x1 - x0), viewer.clientHeight / (y1 - y0));
  zoomTo(Math.min(Math.max(zoom, 1), fits), places);
  viewer.scrollIntoView({ block: "nearest" });
}

for (const button of $$("[data-zoom]"))
  button.onclick = () => zoomTo(button.dataset.zoom === "width" ? (boards[0].parentElement.clientWidth - 16) / width : Number(button.dataset.zoom));
for (const button of $$("[data-box]")) button.onclick = () => show(button);
$("#overlay").onchange = ({ target }) => $$(".found").forEach((layer) => (layer.style.display = target.checked ? "" : "none"));
addEventListener("resize", sizeNumbers);
sizeNumbers();

// Saving a mark loads the page again, and the next mark is usually nearby.
const VIEW = `view of board ${$("main").dataset.board}`;
addEventListener("pagehide", () => (sessionStorage.view = JSON.stringify({ of: VIEW, zoom, places: boards.map(focusOf), down: scrollY })));
const last = JSON.parse(sessionStorage.view ?? "{}");
if (last.of === VIEW) {
  zoomTo(last.zoom, last.places);
  if (!$(".banner.alarm")) scrollTo(0, last.down);
}

const drawing = $("#drawing");
let corner = null;

function paint() {
  const [x0, y0, x1, y1] = boxOf(drawing.box_px.value);
  for (const board of boards) {
    const box = board === boardOf(drawing.face.value) ? { x: x0, y: y0, width: x1 - x0, height: y1 - y0 } : { width: 0 };
    for (const [name, value] of Object.entries(box)) $(".drawn", board).setAttribute(name, value);
  }
}

function drag(board, event) {
  const { x, y } = pixelAt(board, event.clientX, event.clientY);
  corner ??= { x, y };
  const span = (a, b, size) => [Math.min(a, b) - 2, Math.max(a, b) + 2].map((at) => Math.min(Math.max(Math.round(at), 0), size));
  const [[x0, x1], [y0, y1]] = [span(x, corner.x, width), span(y / tallness, corner.y / tallness, Math.round(height / tallness))];
  drawing.box_px.value = [x0, y0, x1, y1];
  drawing.face.value = board.dataset.face;
  paint();
}

function startDrawing({ dataset }) {
  if ("replaces" in dataset) drawing.replaces.value = dataset.replaces;
  if (dataset.kind) drawing.kind.value = dataset.kind;
  $("#draw").textContent = "Drag a box around it in the picture";
  for (const board of boards) board.classList.add("drawing");
  boards[0].parentElement.scrollIntoView({ block: "nearest" });
}

function endDrawing() {
  corner = null;
  for (const board of boards) board.classList.remove("drawing");
  $("#draw").textContent = "Draw it again";
  for (const field of $$("[data-when-drawn]")) field.hidden = false;
  drawing.kind.focus();
}

if (drawing && $("#draw")) {
  for (const button of $$("#draw, [data-replaces]")) button.onclick = () => startDrawing(button);
  for (const board of boards) {
    board.onpointerdown = (event) => {
      if (!board.classList.contains("drawing")) return;
      board.setPointerCapture(event.pointerId);
      drag(board, event);
    };
    board.onpointermove = (event) => corner && drag(board, event);
    board.onpointerup = () => corner && endDrawing();
  }
  if (drawing.box_px.value) paint(), endDrawing();
}
for (const form of $$("form.naming"))
  form.kind.oninput = () => ($(".name", form).textContent = form.kind.value && form.kind.value !== form.kind.placeholder ? "Rename" : "Confirm");
