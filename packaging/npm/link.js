// Points the command at the binary itself, so that it starts no Node. On Windows, npm's shim needs the script.
const { renameSync, symlinkSync } = require("node:fs");
const { join, relative } = require("node:path");

const [binary, folder] = [require("./binary.js"), join(__dirname, "bin")];
if (process.platform !== "win32") {
  symlinkSync(relative(folder, binary), join(folder, "link"));
  renameSync(join(folder, "link"), join(folder, "pbg"));
}
