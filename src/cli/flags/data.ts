// The flags that say how data is read.
import { Option } from "commander";
import { type Dataset, type DatasetOptions, loadDataset, type Runtime } from "../../node.ts";
import { encodingName } from "../../toolkit.ts";
import { showProgress } from "../terminal.ts";

export interface DataFlags {
  map?: string;
  encoding?: string;
}

export function mapOption(): Option {
  return new Option("--map <mapping>", "name columns, as in prompt=question,response=answer,value=score");
}

export function encodingOption(): Option {
  return new Option(
    "--encoding <name>",
    "of text data files, such as windows-1252; detected unless given",
  ).argParser(encodingName);
}

export function loadData(
  runtime: Runtime,
  sources: string[],
  { map, encoding }: DataFlags,
  options?: DatasetOptions,
): Promise<Dataset> {
  return loadDataset(sources, { runtime, map, encoding, onProgress: showProgress, ...options });
}
