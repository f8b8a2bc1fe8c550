import type { LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useRef } from "react";

interface Look {
  tone?: "primary" | "quiet";
  size?: "compact" | "large";
  icon?: LucideIcon;
}

export interface ButtonProps extends Look, ComponentProps<"button"> {
  /** It steps through something, so quick clicks all count. */
  repeats?: boolean;
}

function classOf({ tone, size }: Look, children: ReactNode): string {
  return ["button", tone, size, children === undefined && "icon-only"].filter(Boolean).join(" ");
}

/**
 * A button without children shows its icon alone, and needs an `aria-label`. A double click counts once, as by its
 * second half the button may have become Undo or Stop, or another may have taken its place.
 */
export function Button({
  tone,
  size,
  icon: Icon,
  repeats,
  onClick,
  children,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      title={rest["aria-label"]}
      className={classOf({ tone, size }, children)}
      onClick={(event) => (event.detail > 1 && !repeats ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function LinkButton({
  tone,
  size,
  icon: Icon,
  children,
  ...rest
}: Look & ComponentProps<"a">): ReactNode {
  return (
    <a className={classOf({ tone, size }, children)} {...rest}>
      {children}
      {Icon && <Icon aria-hidden />}
    </a>
  );
}

interface FileButtonProps extends ButtonProps {
  pick?: "file" | "files" | "folder";
  onFiles: (files: File[]) => void;
}

export function FileButton({ pick = "files", onFiles, ...rest }: FileButtonProps): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...rest} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        multiple={pick === "files"}
        {...(pick === "folder" && { webkitdirectory: "" })}
        onChange={({ target }) => {
          const files = [...(target.files ?? [])];
          // Otherwise choosing the same file again, perhaps after mending it, would do nothing.
          target.value = "";
          if (files.length > 0) onFiles(files);
        }}
      />
    </>
  );
}
