// Usage: ci_readers.mjs FOLDER har FILE      checks FILE against the HAR schema
//        ci_readers.mjs FOLDER annotations   decodes those on stdin, and has GitHub's library write them again
// FOLDER holds node_modules.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, format, file] = process.argv.slice(2);

if (format === "har") {
  const validator = createRequire(`${folder}/`)("har-validator");
  await validator.har(JSON.parse(readFileSync(file, "utf8"))).catch(({ errors }) => {
    console.error(errors);
    process.exitCode = 1;
  });
} else {
  const core = await import(pathToFileURL(`${folder}/node_modules/@actions/core/lib/core.js`));
  for (const line of readFileSync(0, "utf8").trimEnd().split("\n")) {
    const [, level, properties, message] = line.match(/^::(\w+) (.*?)::(.*)$/s);
    const given = Object.fromEntries(properties.split(",").map((pair) => pair.split("=").map(decodeURIComponent)));
    core[level](decodeURIComponent(message), { title: given.title, file: given.file, startLine: given.line });
  }
}
