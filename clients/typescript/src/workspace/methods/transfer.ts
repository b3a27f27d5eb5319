import { platform } from "#platform";
import { toBody } from "../../http/content.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { TimeTravelMethods } from "./time-travel.js";

/** The methods of a workspace that move many files in or out. Those for folders need a private store. */
export class TransferMethods extends TimeTravelMethods {
  /** A directory as one archive, a piece at a time. The default format is `zip`. */
  downloadArchive(
    path = "/",
    options?: { format?: o.ArchiveFormat; ignored?: boolean },
  ): AsyncGenerator<t.Bytes, void> {
    return this.handle.stream("downloadArchive", { query: { ...options, path } });
  }

  /** Unpacks an archive into `path` as one step. With `delete`, what the archive lacks is deleted there. */
  async uploadArchive(
    content: o.FileContent | o.StreamedContent,
    options?: { path?: string; format?: o.ArchiveFormat; delete?: boolean },
  ): Promise<t.Unpacked> {
    return this.handle.call("uploadArchive", {
      query: options,
      content: toBody(content, options?.path ?? "/"),
      slow: true,
    });
  }

  /**
   * Signs a URL that reads one file or, with `format`, an archive, and needs no token. It lasts 15
   * minutes by default. For a private store it has no host, and works on any server of that store.
   */
  async createLink(path: string, options?: { format?: o.ArchiveFormat; expires?: o.Expiry }): Promise<t.Link> {
    const body = { ...options, path, at: this.handle.settings.at };
    const link = await this.handle.with({ at: undefined }).call("createLink", { body });
    return { ...link, url: (this.handle.transport.url ?? "") + link.url };
  }

  /** Copies a folder of this machine into `path`, as one step. With `delete`, what the folder lacks is deleted there. */
  importFolder(
    directory: string,
    options?: { path?: string; noIgnore?: boolean; delete?: boolean; reread?: boolean },
  ): Promise<t.ImportReport> {
    return this.#transfer("importFolder", directory, options);
  }

  /** Writes the files to a folder of this machine. With `delete`, what the namespace lacks is deleted there. */
  exportFolder(directory: string, options?: { delete?: boolean; force?: boolean }): Promise<t.ExportReport> {
    return this.#transfer("exportFolder", directory, options);
  }

  /** Makes a folder of this machine the namespace's own: its edits are saved, and each step is written to it. */
  track(directory: string, options?: { force?: boolean }): Promise<t.Saved> {
    return this.handle.call("track", { body: { ...options, dir: platform.absolutePath(directory) }, slow: true });
  }

  /** Records what has changed in the tracked folder. */
  save(): Promise<t.Saved> {
    return this.handle.call("save", { body: {}, slow: true });
  }

  /** What has changed in the tracked folder, and is not saved yet. */
  status(): Promise<t.FolderStatus> {
    return this.handle.call("status", { slow: true });
  }

  /** Stops tracking the folder. Its files and the history stay. */
  untrack(): Promise<t.TrackedFolder> {
    return this.handle.call("untrack", { body: {}, slow: true });
  }

  /** These two take `dryRun` as a field. */
  #transfer<O extends "importFolder" | "exportFolder">(operation: O, directory: string, options?: object) {
    const body = { ...options, dir: platform.absolutePath(directory), dryRun: this.handle.settings.dryRun };
    return this.handle.with({ dryRun: undefined }).call(operation, { body, slow: true });
  }
}
