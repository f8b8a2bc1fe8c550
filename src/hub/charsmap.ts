// SentencePiece's "Precompiled" normalizer, read from the model's own table. @huggingface/tokenizers takes NFKC for it,
// which differs from Python on joiners, combining marks and newer characters.

const graphemes = new Intl.Segmenter("en");
/** Two ASCII characters are never one grapheme, but for CR and LF. */
const SURE_BOUNDARY = /(?<=\p{ASCII})(?=[ -~])/u;
/** Python looks a grapheme up as a whole only if it has fewer bytes than this. */
const WHOLE_BYTES = 6;

/** The table is a length, a double-array trie of that many bytes, and the replacements, each ending in a zero. */
export function charsmapNormalizer(base64: string): (text: string) => string {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const [trieBytes] = new Uint32Array(bytes.buffer, 0, 1);
  const units = new Uint32Array(bytes.buffer, 4, trieBytes / 4);
  const replacements = bytes.subarray(4 + trieBytes);
  const childrenOf = (node: number): number => node ^ ((units[node] >>> 10) << ((units[node] & 0x200) >>> 6));
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

  /** As in Python, the entry of the shortest prefix replaces the whole. */
  function replacementOf(text: string): string | undefined {
    const key = encoder.encode(text);
    if (key.length >= WHOLE_BYTES) return undefined;
    let children = childrenOf(0);
    for (const byte of key) {
      const node = children ^ byte;
      if (byte === 0 || (units[node] & 0x800000ff) !== byte) return undefined;
      children = childrenOf(node);
      if (!(units[node] & 0x100)) continue;
      const start = units[children] & 0x7fffffff;
      return decoder.decode(replacements.subarray(start, replacements.indexOf(0, start)));
    }
    return undefined;
  }

  const characters = new Map<string, string>();
  function ofCharacter(character: string): string {
    if (!characters.has(character)) characters.set(character, replacementOf(character) ?? character);
    return characters.get(character)!;
  }

  const ofPiece = (piece: string): string =>
    piece.length === 1
      ? ofCharacter(piece)
      : Array.from(
          graphemes.segment(piece),
          ({ segment }) => replacementOf(segment) ?? Array.from(segment, ofCharacter).join(""),
        ).join("");
  return (text) => text.split(SURE_BOUNDARY).map(ofPiece).join("");
}
