
async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  data.byOutcome = new Map();
  const corners = [];
  for (const [outcome, steps] of data.paths) {
    const path = [];
    for (let at = 0, x = 0, y = 0; at < steps.length; at += 2) path.push([(x += steps[at]), (y += steps[at + 1])]);
    if (!data.byOutcome.has(outcome)) data.byOutcome.set(outcome, []);
    data.byOutcome.get(outcome).push(path);
    const box = boxOf(path);
    corners.push(box.slice(0, 2), box.slice(2));
  }
  data.box = framed(data, [...corners, ...data.plays.flatMap((play) => play.targets)]);
  return data;
}

/** The playable episode that passes nearest to a click; a failure wins unless it is clearly farther. */
function nearest(view, plays, event) {
  const gap = (play) => {
    const gaps = play.frames.map((frame) => {
      const [x, y] = view.at(frame[X], frame[Y]);
      return Math.hypot(x - event.offsetX, y - event.offsetY);
    });
    return Math.min(...gaps) + (play.outcome === "success" ? 8 : 0);
  };
  return plays.map((play) => [gap(play), play]).sort((a, b) => a[0] - b[0])[0]?.[1];
}

async function setUp(card) {
  const data = await unpack(card.dataset.drawing);
  const [canvas, player] = [card.querySelector(".overview"), new Player(card, data)];
  const boxes = [...card.querySelectorAll(".legend input")];
  const shown = (outcome) => boxes.some((box) => box.value === outcome && box.checked);
  const draw = () => (player.play && player.draw(), drawOverview(canvas, data, shown));
  for (const box of boxes) {
    box.style.setProperty("--tone", `var(--${box.value}, var(--other))`);
    box.onchange = draw;
  }
  canvas.onclick = (event) => {
    const play = nearest(canvas.view, data.plays.filter(({ outcome }) => shown(outcome)), event);
    if (play) player.choose(play);
  };
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  if (data.plays.length) player.choose(data.plays[0]);
  await draw();
}

(async () => {
  for (const card of document.querySelectorAll(".run")) if (card.dataset.drawing) await setUp(card);
  document.body.classList.add("drawn");
})();
