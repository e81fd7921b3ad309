// Starts the controls that every page has.

import { command, showHelp } from "./commands.js";
import { Player } from "./player.js";
import { switchTheme } from "./theme.js";
import { Viewport } from "./viewport.js";

/**
 * @param {(moment: number) => void} go Shows a moment.
 * @param {number} rate The moments that Play shows in a second, at normal speed.
 */
export function startControls(go, rate) {
  const controls = { player: new Player(go, rate), viewport: new Viewport() };
  command("Light or dark", switchTheme, ["d"], "theme");
  command("List the keys", showHelp, ["?"], "explain");
  return controls;
}
