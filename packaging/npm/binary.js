// Finds the binary for this system, of those that the package carries.
const { existsSync } = require("node:fs");
const { join } = require("node:path");

/** @type {Record<string, string>} */
const NAMES = { darwin: "macos", win32: "windows", x64: "x86_64" };
const system = [process.platform, process.arch].map((name) => NAMES[name] ?? name).join("-");
const binary = join(__dirname, "vendor", system, process.platform === "win32" ? "pbg.exe" : "pbg");

if (!existsSync(binary)) {
  console.error(`pbg: this package has no build for ${system}: build it with cargo install`);
  process.exit(1);
}
module.exports = binary;
