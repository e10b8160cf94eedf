"use strict";

const $ = (selector) => document.querySelector(selector);

// Fetch the page again, and swap the parts that have changed.
async function refresh() {
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(3000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.querySelector("[data-refresh]")) return location.reload();
    for (const part of page.querySelectorAll("[data-part]")) {
      const old = document.getElementById(part.id);
      if (!old.isEqualNode(part)) old.replaceWith(part);
    }
    $("#lost").hidden = true;
  } catch {
    $("#lost").hidden = false;
  }
  setTimeout(refresh, $("main").dataset.refresh);
}

function viewBoard(board) {
  const viewer = board.parentElement;
  const { width, height } = board.viewBox.baseVal;
  const pixelAt = (x, y) => new DOMPoint(x, y).matrixTransform(board.getScreenCTM().inverse());

  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.onclick = () => {
      const frame = viewer.getBoundingClientRect();
      let { x, y } = pixelAt(frame.x + frame.width / 2, frame.y + frame.height / 2);
      if (button.dataset.box) {
        const [x0, y0, x1, y1] = button.dataset.box.split(",").map(Number);
        [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
        viewer.scrollIntoView({ block: "nearest" });
      }
      const zoom = Number(button.dataset.zoom);
      board.style.width = zoom ? `${width * zoom}px` : "";
      board.style.height = zoom ? `${height * zoom}px` : "";
      board.classList.toggle("zoomed", zoom > 0);
      viewer.scrollTo(x * zoom - viewer.clientWidth / 2, y * zoom - viewer.clientHeight / 2);
    };
  }
  $("#overlay").onchange = (event) => ($("#defects").style.display = event.target.checked ? "" : "none");

  let corner = null;
  function drag(event) {
    const { x, y } = pixelAt(event.clientX, event.clientY);
    corner ??= { x, y };
    const span = (a, b, size) =>
      [Math.min(a, b) - 2, Math.max(a, b) + 2].map((at) => Math.min(Math.max(Math.round(at), 0), size));
    const [[x0, x1], [y0, y1]] = [span(x, corner.x, width), span(y, corner.y, height)];
    for (const [name, value] of Object.entries({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 }))
      $("#drawn").setAttribute(name, value);
    $("#box").value = [x0, y0, x1, y1];
  }
  $("#draw")?.addEventListener("click", () => {
    $("#draw").textContent = "Drag a box around it in the picture";
    board.classList.add("drawing");
    viewer.scrollIntoView({ block: "nearest" });
  });
  board.onpointerdown = (event) => {
    if (!board.classList.contains("drawing")) return;
    board.setPointerCapture(event.pointerId);
    drag(event);
  };
  board.onpointermove = (event) => corner && drag(event);
  board.onpointerup = () => {
    if (!corner) return;
    corner = null;
    board.classList.remove("drawing");
    $("#draw").textContent = "Draw it again";
    for (const field of document.querySelectorAll("[data-when-drawn]")) field.hidden = false;
    $("[data-when-drawn] input").focus();
  };
}

if ($("[data-refresh]")) refresh();
if ($("#board")) viewBoard($("#board"));
$("#back")?.addEventListener("click", () => history.back());
