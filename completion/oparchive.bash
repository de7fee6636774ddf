# Completion for each of oparchive's programs, under whose name this file is installed.
# Options and their values are read from the program's --help.

# Sets words to what has been typed up to the cursor, with bash's cuts at = and : undone.
_oparchive_split() {
	local line=${COMP_LINE:0:COMP_POINT} piece i
	words=()
	for ((i = 0; i <= COMP_CWORD; i++)); do
		if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
			words+=('')
			starts+=("$i")
			line=${line#"${line%%[![:space:]]*}"}
		fi
		piece=${line:0:${#COMP_WORDS[i]}}
		words[-1]+=$piece
		line=${line:${#piece}}
	done
}

# Fills options with those to offer, and arguments with the name of each option's argument.
_oparchive_read_options() {
	local line is_offered=1 row='^  (-.)?[, ]+(--[a-z0-9-]+)(=([^ ]+))?'
	while IFS= read -r line; do
		[[ $line != Other* ]] || is_offered=''
		[[ $line =~ $row ]] || continue
		arguments[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}
		arguments[${BASH_REMATCH[1]:-none}]=${BASH_REMATCH[4]}
		[[ ! $is_offered ]] || options+=("${BASH_REMATCH[2]}${BASH_REMATCH[4]:+=}")
	done <<<"$help"
}

# Prints the first word of each row in the section whose heading starts with $1.
_oparchive_terms() {
	sed -n "/^$1.*:\$/,/^\$/s/^  \([^ ][^ ]*\).*/\1/p" <<<"$help"
}

# _oparchive_offer TYPED CANDIDATE...: bash replaces only what follows its last cut.
_oparchive_offer() {
	local typed=$1 before=${current%"$1"} kept=${current%"$replaced"} candidate
	for candidate in "${@:2}"; do
		[[ $candidate == "$typed"* ]] || continue
		candidate=$before$candidate
		COMPREPLY+=("${candidate#"$kept"}")
	done
	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *[=:/] ]] || compopt -o nospace
}

# _oparchive_paths TYPED -f|-d: for where bash's own completion of paths cannot tell their start.
_oparchive_paths() {
	local path paths=()
	while IFS= read -r path; do
		[[ ! -d $path ]] || path+=/
		printf -v path %q "$path"
		paths+=("$path")
	done < <(compgen "$2" -- "${1//\\/}")
	_oparchive_offer "$1" "${paths[@]}"
}

_oparchive_value() {
	local argument=${1%,...} typed=$2 values=()
	[[ $argument == "$1" ]] || typed=${typed##*,}
	case $argument in
	FILE | OUT)
		if [[ $typed == "$replaced" ]]; then compopt -o default; else _oparchive_paths "$typed" -f; fi
		;;
	DIR)
		if [[ $typed == "$replaced" ]]; then compopt -o dirnames; else _oparchive_paths "$typed" -d; fi
		;;
	PID) values=(/proc/[0-9]*) && values=("${values[@]##*/}") ;;
	EVENT) mapfile -t values < <("${program%"${program##*/}"}ophelp" 2>/dev/null | sed -n 's/: (counter.*//p') ;;
	FORMAT) mapfile -t values < <(_oparchive_terms Formats) ;;
	*'|'*) IFS='|' read -ra values <<<"${argument%%\[*}" ;;
	esac
	_oparchive_offer "$typed" "${values[@]}"
}

# $1 is the place among the words of the command to profile.
_oparchive_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "${starts[$1]}"
	elif (($1 == ${#words[@]} - 1)) && [[ $current != */* ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$current")
	else
		compopt -o default
	fi
}

_oparchive_operand() {
	local forms=()
	case $usage in
	*EVENT...*) _oparchive_value EVENT "$current" ;;
	*' IN'* | *'[IN'*)
		compopt -o default
		# Files come first, since bash offers them only if there is nothing else.
		[[ $replaced != "$current" || $current == [\'\"]* || $(compgen -f -- "${current//\\/}") ]] ||
			mapfile -t forms < <(_oparchive_terms Specifications | sed -n 's/:.*/:/p')
		_oparchive_offer "$current" "${forms[@]}"
		;;
	esac
}

# Prints the name of the argument that must follow the word $1, as after -o, -go or --output.
_oparchive_awaited() {
	local i
	[[ $1 != --* ]] || { echo "${arguments[$1]-}" && return; }
	for ((i = 1; i < ${#1}; i++)); do
		[[ ${arguments[-${1:i:1}]-} ]] || continue
		((i < ${#1} - 1)) || echo "${arguments[-${1:i:1}]}"
		return
	done
}

_oparchive() {
	local program=${1/#\~\//$HOME/} replaced=$2 words starts=() options=() help usage i
	local awaited='' options_ended=''
	local -A arguments=()
	COMPREPLY=()
	help=$("$program" --help 2>/dev/null) || return 0
	usage=${help%%$'\n'*}
	_oparchive_read_options
	_oparchive_split
	local current=${words[-1]}

	for ((i = 1; i < ${#words[@]} - 1; i++)); do
		if [[ $awaited ]]; then
			awaited=''
		elif [[ ! $options_ended && ${words[i]} == -?* ]]; then
			[[ ${words[i]} != -- ]] || options_ended=1
			awaited=$(_oparchive_awaited "${words[i]}")
		elif [[ $usage == *COMMAND* ]]; then
			_oparchive_command "$i"
			return
		fi
	done

	if [[ $awaited ]]; then
		_oparchive_value "$awaited" "$current"
	elif [[ ! $options_ended && $current == --*=* ]]; then
		_oparchive_value "${arguments[${current%%=*}]-}" "${current#*=}"
	elif [[ ! $options_ended && $current == -* || $usage == *'OPTION...'?(']') ]]; then
		_oparchive_offer "$current" "${options[@]}"
	elif [[ $usage == *COMMAND* ]]; then
		_oparchive_command "$i"
	else
		_oparchive_operand
	fi
}

complete -F _oparchive "${BASH_SOURCE[0]##*/}"
