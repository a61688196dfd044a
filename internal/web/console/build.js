// Bundles src into static, with the licences of the libraries.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/styles/index.css", out: "console" },
  ],
  outdir: "static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  banner: { js: "/* The licences of the libraries in this file are in licenses.txt. */" },
});

/** @type {{ packages: Record<string, { dev?: boolean }> }} */
const lock = JSON.parse(readFileSync("package-lock.json", "utf8"));
const notices = Object.entries(lock.packages)
  .filter(([folder, about]) => folder !== "" && !about.dev)
  .map(([folder]) => `== ${folder.replace("node_modules/", "")} ==\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`);
writeFileSync("static/licenses.txt", notices.join("\n"));
