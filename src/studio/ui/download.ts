export function download({ name, blob }: { name: string; blob: Blob }): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  // Not at once: the browser reads the blob only after any "Save as" dialog.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}
