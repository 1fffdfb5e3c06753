# shellcheck shell=bash
# What quickstart, the packages and the test scripts share: getting dependencies, and building.
# Everything goes to stderr, so that stdout is envd's alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Each is PROBE:DEBIAN-PACKAGE. A probe is a program, a pkg-config module after @, or a path.
build_dependencies=(
	cc:gcc /usr/include/stdio.h:libc6-dev make:make cmake:cmake pkg-config:pkg-config
	/etc/ssl/certs:ca-certificates
	@libarchive:libarchive-dev @libcjson:libcjson-dev @libcrypto:libssl-dev
	@libcurl:libcurl4-openssl-dev @libelf:libelf-dev @libgit2:libgit2-dev @libisal:libisal-dev
	@libmicrohttpd:libmicrohttpd-dev @sqlite3:libsqlite3-dev
	@yajl:libyajl-dev @yaml-0.1:libyaml-dev
)

is_present() {
	case $1 in
	@*) pkg-config --exists "${1#@}" 2>/dev/null ;;
	/*) [ -e "$1" ] ;;
	pip) python3 -c 'import pip' 2>/dev/null ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

# Installs what is missing where that takes no password, and otherwise names it.
need() {
	local entry missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)

	for entry; do
		is_present "${entry%%:*}" || missing+=("${entry#*:}")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	[ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
	if ! is_present apt-get || ! "${as_root[@]}" true 2>/dev/null; then
		echo "error: building envd needs these packages (by their Debian names):" >&2
		echo "  sudo apt-get install ${missing[*]}" >&2
		return 5
	fi
	echo "installing ${missing[*]}" >&2
	# An unrelated repository that is down must not stop the install.
	"${as_root[@]}" apt-get update -qq >&2 || true
	quietly "${as_root[@]}" apt-get install -y --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1 </dev/null) || {
		echo "$output" >&2
		return 5
	}
}

# build FOLDER [CMAKE-OPTION...]
build() {
	local folder=$1

	shift
	[ -x "$folder/envd" ] || echo "building envd in $folder" >&2
	if [ $# -gt 0 ] || [ ! -x "$folder/envd" ]; then
		quietly cmake -S "$root" -B "$folder" "$@"
	fi
	quietly cmake --build "$folder" --parallel "$(nproc)"
}

# pip is only asked for the address of its default index.
need_build_dependencies() {
	need "${build_dependencies[@]}" pip:python3-pip
}

version_in() {
	sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$1/CMakeCache.txt"
}

# delayed library|stub FOLDER: the sonames that the envd built there opens late, or their functions.
delayed() {
	local list=$2/generated/delayed_functions.S

	[ ! -e "$list" ] || sed -n "s/^$1 //p" "$list"
}

# The machine's own apt sources for its release, as "ADDRESS SUITE COMPONENT".
apt_sources() {
	# shellcheck disable=SC1091,SC2016
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
		grep -E " $(. /etc/os-release && echo "$VERSION_CODENAME")(-security|-updates)? (main|universe)$" | uniq
}
