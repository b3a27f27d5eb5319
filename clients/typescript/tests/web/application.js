// An application for a browser or an edge runtime. It gives back what it saw, as JSON.
import { NotFoundError, open } from "cairnfs";
import { cairnMemoryTool } from "cairnfs/anthropic";
import { CairnEditor } from "cairnfs/openai-agents";

globalThis.application = async ({ url, token }, namespace) => {
  const store = await open(url, { token });
  const files = store.workspace(namespace);
  const kindOf = (call) =>
    call.then(
      () => "done",
      (error) => error.kind ?? error.name,
    );
  const watch = await files.watch();

  await files.write("a b/é", new File(["one\n"], "é", { type: "text/x-note" }));
  await files.append("a b/é", new TextEncoder().encode("two\n").buffer);
  await files.write("streamed", new Blob(["from a stream"]).stream());
  await files.transaction((tx) => tx.write("bytes", new Blob([new Uint8Array([0, 255])])));
  await files
    .withPolicy({ defaults: { needsApproval: true } })
    .withApprover(() => true)
    .edit("a b/é", "two", "2");
  await cairnMemoryTool(files).run({ command: "create", path: "/memories/a", file_text: "" });
  await new CairnEditor(files).createFile({ type: "create_file", path: "patched", diff: "+x" });

  const [records, pieces] = [[], []];
  for await (const { seq } of watch) if (records.push(seq) === 7) break;
  for await (const piece of files.readStream("streamed")) pieces.push(piece);
  const seen = {
    records,
    text: await files.readText("a b/é"),
    mimeType: (await files.stat("a b/é")).mimeType,
    bytes: [...(await files.read("bytes"))],
    streamed: await new Blob(pieces).text(),
    isTyped: await files.read("missing").catch((error) => error instanceof NotFoundError),
    dots: await kindOf(store.workspace("..").usage()),
    directory: await kindOf(open("./files")),
  };
  const last = (await files.watch())[Symbol.asyncIterator]().next();
  await store.close();
  return JSON.stringify({ ...seen, closed: (await last).done });
};
