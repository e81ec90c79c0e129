// A schedule step by step: numbered arrows, and the blocks that each node holds.

import {INK, chip, colourOf, counted, element, number, table} from "look.js";
import {pointOf} from "stage.js";

const NOW = "#D55E00";
const EARLIER = "#8FA3B3";
const MOST_EARLIER_ARROWS = 64;
const MOST_LISTED = 4000;

/**
 * By node: what it holds after so many steps, and whether the last of them brought it.
 * @param {Job} job
 * @param {number} done
 */
function holdings(job, done) {
  /** @type {Map<number, Map<number, {change: Change, fresh: boolean}>>} */
  const nodes = new Map(job.nodes.map((node) => [node, new Map()]));
  const steps = (job.steps || []).slice(0, done);
  for (const [step, changes] of [job.start || [], ...steps.map((of) => of.changes)].entries()) {
    for (const change of changes) {
      const [node, slot, label] = change;
      const slots = nodes.get(node) || new Map();
      if (label) slots.set(slot, { change, fresh: step > 0 && step === done });
      else slots.delete(slot);
    }
  }
  return [...nodes].map(([node, slots]) => {
    return { node, blocks: [...slots.values()].sort((a, b) => a.change[1] - b.change[1]) };
  });
}

/**
 * @param {import("stage.js").Stage} stage
 * @param {number} from
 * @param {number} to
 * @param {string} label
 * @param {string} colour
 */
function paintArrow(stage, from, to, label, colour) {
  const { places, exits, sizes, spacing } = stage.network;
  const [[x0, y0], [x1, y1]] = [pointOf(places, from), pointOf(exits || places, to)];
  const length = Math.hypot(x1 - x0, y1 - y0);
  if (!(length > 0)) return;
  // It bows to its right, so the two arrows of an exchange stay apart.
  const bow = exits ? 0 : length < 1.2 * spacing ? 0.13 : 0.22;
  const [cx, cy] = [(x0 + x1) / 2 - bow * (y1 - y0), (y0 + y1) / 2 + bow * (x1 - x0)];
  const reach = Math.hypot(x1 - cx, y1 - cy);
  const [dx, dy, rim] = [(x1 - cx) / reach, (y1 - cy) / reach, 1.1 * sizes[2 * to + 1]];
  const head = Math.min(12 / stage.scale, 0.2 * length);
  const { pen } = stage;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.quadraticCurveTo(cx, cy, x1 - dx * (rim + 0.8 * head), y1 - dy * (rim + 0.8 * head));
  [pen.strokeStyle, pen.lineWidth] =
    [colour, ((colour === NOW ? 1.8 : 1) * stage.thin) / stage.scale];
  pen.stroke();
  stage.arrowhead({ x: x1 - dx * rim, y: y1 - dy * rim, dx, dy }, head, colour);
  // Before the middle, where the numbers of arrows that cross would meet.
  const [a, b, c] = exits ? [0.72, 0.26, 0.02] : [0.31, 0.5, 0.19];
  const [x, y] = [a * x0 + b * cx + c * x1, a * y0 + b * cy + c * y1];
  const radius = Math.min(10 / stage.scale, 0.16 * length);
  if (radius * stage.scale < 5) return;
  const half = radius * Math.max(1, 0.45 * label.length);
  pen.beginPath();
  pen.ellipse(x, y, half, radius, 0, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
  stage.text(label, [x, y], 1.4 * radius, 1.8 * half, "white");
}

/**
 * The last step's arrows stand out. Those of earlier steps stay while they, and the blocks that
 * they would cross, are few.
 * @param {import("stage.js").Stage} stage
 * @param {Job} job
 * @param {number} done
 */
export function paintArrows(stage, job, done) {
  const steps = (job.steps || []).slice(0, done);
  /** @type {Map<string, [number, number, number]>} */
  const latest = new Map();
  for (const [index, { arrows }] of steps.entries()) {
    for (const [from, to] of arrows) latest.set(`${from} ${to}`, [from, to, index + 1]);
  }
  const few = latest.size <= Math.min(MOST_EARLIER_ARROWS, 3 * job.nodes.length) &&
    (job.start || []).length <= 4 * job.nodes.length;
  for (const [from, to, step] of [...latest.values()].sort((a, b) => a[2] - b[2])) {
    const now = step === steps.length;
    if (now || few) paintArrow(stage, from, to, steps[step - 1].name, now ? NOW : EARLIER);
  }
}

/**
 * Beside each node, a tile for each block. A partial sum is partly filled.
 * @param {import("stage.js").Stage} stage
 * @param {Job} job
 * @param {number} done
 */
export function paintBlocks(stage, job, done) {
  const { spacing } = stage.network;
  const { pen, scale } = stage;
  const held = holdings(job, done);
  const all = held.flatMap(({ blocks }) => blocks);
  const most = held.reduce((count, { blocks }) => Math.max(count, blocks.length), 1);
  const letters = all.reduce((count, { change }) => Math.max(count, change[2].length), 1);
  // Tiles are wide enough for their labels, if those can be read at all.
  const wide = 0.55 + 0.45 * letters;
  const aspect = Math.sqrt(most * wide) * 9 < 0.62 * spacing * scale ? wide : 1;
  const columns = Math.ceil(Math.sqrt(most / aspect));
  const height =
    Math.min(22 / scale, (0.62 * spacing) / Math.max(columns * aspect, most / columns));
  const width = aspect * height;
  for (const { node, blocks } of held) {
    const corners = stage.tiles(node, blocks.length, columns, width, height);
    for (const [place, { change, fresh }] of blocks.entries()) {
      const [, , label, colour, share] = change;
      const [bx, by] = corners[place];
      pen.fillStyle = "white";
      pen.fillRect(bx, by, width, height);
      pen.fillStyle = `${colourOf(colour)}${height * scale < 9 ? "" : "70"}`;
      pen.fillRect(bx, by, share * width, height);
      [pen.strokeStyle, pen.lineWidth] =
        [fresh ? INK : "#999999", ((fresh ? 1.1 : 0.5) * stage.thin) / scale];
      pen.strokeRect(bx, by, width, height);
      stage.text(label, [bx + width / 2, by + height / 2], 0.75 * height, 0.95 * width);
    }
  }
}

/**
 * @param {Run} run
 * @param {Job} job
 * @param {number} wanted how many steps are done
 */
export function describeStep(run, job, wanted) {
  if (!job.steps) return [element("p", "quiet", "It has too many messages to show its steps.")];
  const done = Math.min(wanted, job.steps.length);
  const parts = [element("h3", "", done ? "" : "At the start")];
  if (done) {
    const { name, arrows, end, unfinished } = job.steps[done - 1];
    const [step, round] = name.split(".");
    const which = round ? `step ${step}, round ${round}` : `step ${step}`;
    parts[0].textContent = unfinished ? `The run ended in ${which}` : `After ${which}`;
    const words = arrows.reduce((sum, arrow) => sum + arrow[2], 0);
    const time =
      end === null ? "" : `, all there after ${number(end / run.ticks_per_unit)} ${run.unit}`;
    parts.push(element(
      "p", "", `${counted(arrows.length, "message")}, ${counted(words, "word")} in all${time}.`));
    if (unfinished) {
      parts.push(element("p", "", "The step did not finish. The blocks are as they were before."));
    }
  }
  const held = holdings(job, done);
  if (!job.start || held.reduce((sum, { blocks }) => sum + blocks.length, 0) > MOST_LISTED) {
    return [
      ...parts, element("p", "quiet", job.start ? "Its blocks are too many to list." : job.reading)
    ];
  }
  const rows = held.map(({ node, blocks }) => {
    const chips = blocks.map(({ change, fresh }) => {
      const made = chip("span", change[2], colourOf(change[3]));
      made.classList.toggle("fresh", fresh);
      return made;
    });
    return [run.network.labels[node], element("span", "", ...chips)];
  });
  return [...parts, element("p", "quiet", job.reading), table(["node", "holds"], rows)];
}
