/**
 * Each script hands the line so far to `cordon completion suggest`, so none goes stale. The line goes on standard
 * input, since Node would act on an `--env-file` among its arguments. With no suggestion, the shell completes a path.
 */

export const BASH = `_cordon() {
  local word about
  COMPREPLY=()
  while IFS=$'\\t' read -r word about; do
    # To bash, what follows "=" is a word of its own.
    COMPREPLY+=("\${word#*=}")
  done < <(printf %s "\${COMP_LINE:0:COMP_POINT}" | cordon completion suggest 2>/dev/null)
}
complete -o default -F _cordon cordon`;

export const ZSH = `_cordon() {
  local -a found
  found=(\${(f)"$(print -rn -- "\${words[1,CURRENT-1]} $PREFIX" | cordon completion suggest 2>/dev/null)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe -V cordon found; else compset -P '--*='; _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _cordon cordon`;

export const FISH = `function __cordon_suggest
    set -g __cordon_found (printf %s (commandline -cp) | cordon completion suggest 2>/dev/null)
    set -q __cordon_found[1]
end
complete -c cordon -n __cordon_suggest -f -k -a '(printf "%s\\n" $__cordon_found)'`;
