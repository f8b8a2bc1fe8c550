// Hugging Face's tokenizer, built from tokenizer.json alone, as Python's PreTrainedTokenizerFast is. The
// padding and truncation that the file may set are never applied.
import { Tokenizer as HubTokenizer } from "@huggingface/tokenizers";
import { charsmapNormalizer } from "./charsmap.ts";
import { aliasOf, SpecialTokens } from "./special-tokens.ts";
import { repairTokenizer, tokenizesWordsAlone, type TokenizerJson } from "./tokenizer-repairs.ts";

/** A space after a word. Not `\S`, whose idea of white space differs from Python's. */
const WORD_END = /(?<!\p{White_Space})(?= )/u;
const CACHED_WORDS = 200_000;
const LONGEST_CACHED_WORD = 128;

/** The ids that a tokenizer puts around one text, and around a pair. */
export interface Frame {
  single: { before: number[]; after: number[] };
  pair: { before: number[]; between: number[]; after: number[] };
  /** Where type 1 starts in a pair, counted from the end of the first text; undefined if it never does. */
  secondSegmentOffset?: number;
}

/** A repaired tokenizer's normalizers are always one flat sequence. */
function openLibrary(json: TokenizerJson, specialTokens: Record<string, string>): HubTokenizer {
  const library = new HubTokenizer(json, specialTokens);
  const built = library.normalizer as { normalizers: { normalize(text: string): string }[] } | null;
  json.normalizer?.normalizers?.forEach(({ precompiled_charsmap: table }, index) => {
    if (table && typeof table === "string") built!.normalizers[index].normalize = charsmapNormalizer(table);
  });
  return library;
}

export class Tokenizer {
  /** By the names that templates use, such as `eos_token`. */
  readonly specialTokens: Record<string, string>;
  /** Every added token that is marked as special, or that has such a name. */
  readonly specialIds: ReadonlySet<number>;
  readonly special: SpecialTokens;
  readonly frame: Frame;
  private readonly json: TokenizerJson;
  /** Knows the special tokens only by their aliases. Few data sets need it. */
  private aliased?: HubTokenizer;
  private readonly library: HubTokenizer;
  /** Most of a data set is words seen before. Absent where a word's tokens depend on its neighbours. */
  private readonly words?: Map<string, number[]>;

  constructor(json: TokenizerJson, specialTokens: Record<string, string>) {
    this.specialTokens = specialTokens;
    this.json = repairTokenizer(json);
    this.library = openLibrary(this.json, specialTokens);
    const named = Object.values(specialTokens);
    const special = this.json.added_tokens!.filter((token) => token.special || named.includes(token.content));
    this.specialIds = new Set(special.map(({ id }) => id));
    this.special = new SpecialTokens(special.map(({ content }) => content));
    if (tokenizesWordsAlone(json)) this.words = new Map();
    this.frame = this.findFrame();
  }

  /** Adds no special tokens. */
  encode(text: string): number[] {
    const { words } = this;
    if (!words) return this.encodeWhole(text);
    const ids: number[] = [];
    for (const word of text.split(WORD_END)) {
      let known = words.get(word);
      if (!known) {
        known = this.encodeWhole(word);
        if (words.size >= CACHED_WORDS) words.clear();
        // A copy, as a slice would keep its whole text alive.
        if (word.length <= LONGEST_CACHED_WORD) words.set([...word].join(""), known);
      }
      for (const id of known) ids.push(id);
    }
    return ids;
  }

  /**
   * As `encode`, but what `special.mask` has masked is plain text. Undefined if the vocabulary itself makes a
   * special token of such text.
   */
  encodeMasked(masked: string): number[] | undefined {
    const { json, special, specialIds, specialTokens } = this;
    const aliases = json.added_tokens!.map((token) =>
      specialIds.has(token.id) ? { ...token, content: aliasOf(token.content) } : token,
    );
    this.aliased ??= openLibrary({ ...json, added_tokens: aliases }, specialTokens);
    const { ids } = this.aliased.encode(special.unmask(masked, aliasOf), { add_special_tokens: false });
    const { unk_token: token, unk_id: id } = json.model;
    const unknown = typeof token === "string" ? this.idOf(token) : id;
    const found = ids.filter((id) => specialIds.has(id) && id !== unknown);
    return found.length > special.spelledIn(masked).length ? undefined : ids;
  }

  /** Keeps special tokens and spacing. */
  decode(ids: ArrayLike<number>): string {
    if (ids.length === 0) return "";
    return this.library.decode(Array.from(ids), { clean_up_tokenization_spaces: false });
  }

  idOf(token: string): number | undefined {
    return this.library.token_to_id(token);
  }

  /** One more than the highest id. */
  get size(): number {
    return [...this.library.get_vocab().values()].reduce((most, id) => Math.max(most, id), -1) + 1;
  }

  private encodeWhole(text: string): number[] {
    return this.library.encode(text, { add_special_tokens: false }).ids;
  }

  /** Reads the frame off a sample, whichever kind of post-processor makes it. */
  private findFrame(): Frame {
    const sample = this.encodeWhole("a");
    const single = this.library.encode("a").ids;
    const options = { text_pair: "a", return_token_type_ids: true };
    const { ids: pair, token_type_ids: types } = this.library.encode("a", options);
    const [start, first] = [single, pair].map((ids) => ids.indexOf(sample[0]));
    const firstEnd = first + sample.length;
    const second = pair.indexOf(sample[0], firstEnd);
    const secondSegment = types?.indexOf(1) ?? second;
    return {
      single: { before: single.slice(0, start), after: single.slice(start + sample.length) },
      pair: {
        before: pair.slice(0, first),
        between: pair.slice(firstEnd, second),
        after: pair.slice(second + sample.length),
      },
      secondSegmentOffset: secondSegment < 0 ? undefined : secondSegment - firstEnd,
    };
  }
}
