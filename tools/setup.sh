# shellcheck shell=bash
# The set-up that tools/quickstart, tools/lint and tests/run share. Source it from the top of the
# checkout; that alone changes nothing. docs/install.md says what it installs and where.

# Outside the checkout, because an installed library goes on loading NVRTC from here.
private=${XDG_DATA_HOME:-$HOME/.local/share}/jitgemm
venv=$private/venv

say() {
    printf '\n==> %s\n' "$*"
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Asks the compiler and pkg-config, not the package manager, so a copy from anywhere will do.
have_package() {
    case $1 in
    build-essential) echo 'int main(void) {}' | "${CC:-cc}" -x c - -o /dev/null ;;
    g++) command -v "${CXX:-c++}" ;;
    ninja-build) command -v ninja ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    libjansson-dev) pkg-config --exists jansson ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libcsv-dev) echo 'int main(void) {}' | "${CC:-cc}" -include csv.h -x c - -lcsv -o /dev/null ;;
    parallel) [[ $(parallel --version) == GNU* ]] ;; # moreutils has another of that name
    libclang-rt-14-dev) compgen -G "$(clang-14 -print-runtime-dir)/libclang_rt.fuzzer*" ;;
    *) command -v "$1" ;;
    esac &>/dev/null
}

# require_packages DEBIAN_NAME...
require_packages() {
    local package missing=() sudo=()
    for package; do
        have_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    command -v apt-get >/dev/null ||
        die "install these (Debian's names), then run this again: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            die "sudo is missing, so run this as root first: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing with apt-get: ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${sudo[@]}" apt-get update -qq || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

private_pip() {
    if ! "$venv/bin/python" -m pip --version &>/dev/null; then
        require_packages python3-venv
        python3 -m venv --clear "$venv"
    fi
    "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@"
}

# require_python_tool NAME VERSION: puts that version first on PATH.
require_python_tool() {
    if [[ $("$venv/bin/$1" --version 2>/dev/null) != *"$2"* ]]; then
        say "Installing $1 $2 into $venv"
        private_pip install "$1==$2"
    fi
    PATH=$venv/bin:$PATH
}

# The newest major version of CUDA that the driver runs; 0 with no driver or no GPU.
driver_major() {
    python3 - 2>/dev/null <<'END' || echo 0
import ctypes
cuda, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
if cuda.cuInit(0) == 0:
    cuda.cuDriverGetVersion(ctypes.byref(version))
print(version.value // 1000)
END
}

have_gpu() {
    (($(driver_major) > 0))
}

# is_toolkit DIR NEWEST_MAJOR
is_toolkit() {
    local major library
    [[ -f $1/include/cuda.h && -f $1/include/cudaTypedefs.h && -f $1/include/nvrtc.h ]] || return 1
    for ((major = $2; major >= 12; major--)); do
        for library in "$1"/{lib64,lib,lib/*-linux-gnu}/libnvrtc.so."$major"; do
            [[ -f $library ]] && return 0
        done
    done
    return 1
}

# use_wheels MAJOR: lays NVIDIA's wheels out as a toolkit, once, and sets cuda_root. They give NVRTC,
# cuda.h with the runtime library, the crt/ headers that the example's cuda_runtime_api.h needs, and
# NVTX's headers.
use_wheels() {
    local wheels work
    case $1 in
    12) wheels=(nvidia-cuda-{nvrtc-cu12==12.9.86,runtime-cu12==12.9.79,nvcc-cu12==12.9.86} nvidia-nvtx-cu12==12.9.79) ;;
    13) wheels=(nvidia-cuda-{nvrtc==13.0.88,runtime==13.0.96,crt==13.0.88} nvidia-nvtx==13.0.85) ;;
    *) die "JITGEMM_WHEELS is '$1', but it must be 12 or 13" ;;
    esac
    cuda_root=$private/cuda-${wheels[0]#*==}
    [[ -d $cuda_root ]] && return

    say "Installing NVIDIA's wheels into $cuda_root: ${wheels[*]}"
    mkdir -p "$private"
    work=$(mktemp -d "$private/unfinished.XXXXXX")
    (
        trap 'rm -rf "$work"' EXIT
        private_pip install --no-deps --only-binary :all: --target "$work/wheels" "${wheels[@]}"
        mkdir -p "$work"/cuda/{include,lib64}
        cp -R "$work"/wheels/nvidia/*/include/* "$work/cuda/include"
        mv "$work"/wheels/nvidia/*/lib/lib{nvrtc,nvrtc-builtins,cudart}.so.* "$work/cuda/lib64"
        ln -s "libcudart.so.$1" "$work/cuda/lib64/libcudart.so"
        mv -T "$work/cuda" "$cuda_root"
    )
}

# Sets cuda_root to a toolkit whose NVRTC makes code that the driver can run.
require_toolkit() {
    local major root
    if [[ -n ${JITGEMM_WHEELS:-} ]]; then
        use_wheels "$JITGEMM_WHEELS"
        return
    fi
    major=$(driver_major)
    ((major == 0 || major >= 12)) || die "the NVIDIA driver runs CUDA $major, but jitgemm needs 12"
    ((major == 12)) || major=13
    for root in ${CUDA_HOME:+"$CUDA_HOME"} /usr/local/cuda /opt/cuda /usr; do
        for cuda_root in "$root" "$root"/targets/*-linux; do
            is_toolkit "$cuda_root" "$major" && return
        done
    done
    use_wheels "$major"
}

# Sets cudnn_frontend to the folder of its headers, for -Dcudnn_frontend. It is empty if the toolkit
# and the system lack cuDNN's own headers, which come only with 350 MB of libraries.
find_cudnn_frontend() {
    local version=1.18.0 work
    cudnn_frontend=
    printf '#include <cudnn.h>\n#if CUDNN_MAJOR < 9\n#error\n#endif\n' |
        "${CC:-cc}" -isystem "$cuda_root/include" -fsyntax-only -x c - 2>/dev/null || return 0
    require_packages g++
    cudnn_frontend=$private/cudnn-frontend-$version/include
    [[ -d $cudnn_frontend ]] && return

    say "Installing the headers of nvidia-cudnn-frontend $version into $cudnn_frontend"
    mkdir -p "${cudnn_frontend%/*}"
    work=$(mktemp -d "$private/unfinished.XXXXXX")
    (
        trap 'rm -rf "$work"' EXIT
        # Only the headers are kept, so the wheel for any Python will do.
        private_pip install --no-deps --only-binary :all: --python-version 3.12 \
            --target "$work" "nvidia-cudnn-frontend==$version"
        mv -T "$work/include" "$cudnn_frontend"
    )
}

# Puts the wheel's nvdisasm on PATH, unless the toolkit has one: the command looks there too.
require_nvdisasm() {
    local version=13.2.86
    local folder=$private/nvdisasm-$version
    [[ -x $cuda_root/bin/nvdisasm ]] && return
    if [[ ! -x $folder/nvidia/cu13/bin/nvdisasm ]]; then
        say "Installing nvidia-cuda-nvdisasm $version into $folder"
        private_pip install --no-deps --only-binary :all: --upgrade --target "$folder" \
            "nvidia-cuda-nvdisasm==$version" || return
    fi
    PATH=$folder/nvidia/cu13/bin:$PATH
}

# All that a build needs.
set_up() {
    require_packages build-essential pkg-config python3 meson ninja-build \
        libjansson-dev libxxhash-dev libcsv-dev
    [[ $(meson --version) != 0.* ]] || require_python_tool meson 1.4.2
    require_toolkit
}

# configure FOLDER MESON_OPTION...: Meson's report is shown only if it fails.
configure() {
    local report again=()
    [[ -f $1/meson-private/coredata.dat ]] && again=(--reconfigure)
    report=$(meson setup "${again[@]}" "$@" -Dtoolkit="$cuda_root" 2>&1) || die "$report"
}

# build FOLDER MESON_OPTION...
build() {
    say "Building in $1/ with the CUDA toolkit in $cuda_root"
    configure "$@"
    ninja -C "$1"
}
