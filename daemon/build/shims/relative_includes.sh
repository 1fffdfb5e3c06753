# shellcheck shell=sh disable=SC2154 # the compiler's wrapper sets project, and sources this
# A setup.py means a relative -I from its own folder, but torch has ninja compile in another. Each
# such folder is added to "$@" as the script meant it, after all others, so it hides none of them.

previous=
for word do
	folder=
	case $previous in
	-I | -isystem | -iquote) folder=$word ;;
	esac
	case $word in
	-I?*) folder=${word#-I} ;;
	-isystem?*) folder=${word#-isystem} ;;
	-iquote?*) folder=${word#-iquote} ;;
	esac
	case $folder in
	'' | /*) ;;
	*) [ ! -d "$project/$folder" ] || set -- "$@" "-I$project/$folder" ;;
	esac
	previous=$word
done
