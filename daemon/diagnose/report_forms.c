#include "diagnose/report_forms.h"

const struct reader exact_readers[] = {
	/* Messages that name two versions, of which one is installed. */
	{TRUST_PRINTED, "pytorch " RELEASE " with cuda [0-9a-z.]+ \\(you have <torch=" RELEASE ">"},
	{TRUST_PRINTED, "with torch [^ ]+ yours is <torch=" RELEASE ">"},
	{TRUST_PRINTED, "python " NUMBERS " \\(you have <python>"},
	{TRUST_PRINTED, "detected cuda version \\(<nvcc>"},
	{TRUST_PRINTED, "used to compile\\spytorch \\(<torch-cuda>"},
	{TRUST_PRINTED, "pytorch has cuda version[ =]<torch-cuda>( (and|whereas) \\w+ has cuda "
			"version.<extension-cuda>)?"},
	{TRUST_PRINTED, "installed cuda version <nvcc> does not match"},
	{TRUST_PRINTED, "torch was compiled with <torch-cuda>"},
	{TRUST_PRINTED, "binaries were compiled with cuda <torch-cuda>"},
	{TRUST_PRINTED, "too old\\s\\(found version <driver-cuda=[0-9]{4,5}>"},
	{TRUST_PRINTED, "installed version of [^ ]+ \\(<gcc>\\) is \\w+ than"},
	{TRUST_PRINTED, "required version by cuda <nvcc>"},
	{TRUST_PRINTED, "cannot be run in\\snumpy <numpy>"},
	{TRUST_PRINTED,
	 "but (linked against|found runtime version) \\(?<cudnn=[0-9]+, [0-9]+, [0-9]+>"},
	{TRUST_PRINTED, "supports cuda capabilities\\s<torch-archs=sm_[0-9a-z_ ]+>"},
	{TRUST_PRINTED, "get_arch_list\\(\\)" ANSWER "\\[<torch-archs=[^]]+>"},
	{TRUST_LISTED, "satisfies the requirement torch==<torch=" RELEASE ">"},

	/* What was wanted, tried or removed, and what built Python or torch itself. */
	{TRUST_IMPLIED, "\\[gcc [0-9.]+|^gcc [0-9]+\\.[0-9]$|compiled (using|with) numpy [0-9.]+"},
	{TRUST_IMPLIED,
	 "\\b(requires?|depends on|needs?|recommends?|expects?) [a-z_-]+[ =]*" RELEASE},
	{TRUST_IMPLIED, "\\b(revert|replaced|(trained|saved|tested) (with|on)|(up|down)grad[a-z]+ "
			"from) " TORCH_NAME "[ =]*" RELEASE},
	{TRUST_SAID,
	 "torch" GAP RELEASE " ?(->|=>|→|升级到|降级到|降到|换成了?) ?<torch=" RELEASE ">"},
	{TRUST_SAID, "grad(ed|ing) " TORCH_NAME "( from)? " RELEASE " to <torch=" RELEASE ">"},
	{TRUST_IMPLIED,
	 "(at first|(works|worked|fine) (with|on)|previously|originally|used "
	 "to|readme|authors?|paper|之前|以前|原来|"
	 "作者)( i| had| have| used?| uses| says| asks for|用的|是|要求|的|[ :])*" TORCH_NAME GAP
	 "<torch=" RELEASE ">"},
	{TRUST_IMPLIED, "uninstall(ing|ed) [a-z_-]+" RELEASE "|existing installation: .*"},
	{TRUST_IMPLIED, "\\(from versions:.*|\\(built against cuda [0-9.]+"},
	{TRUST_IMPLIED, "gcc( versions)? (later than )?[0-9.]+ (and up|or later|or above|are not)"},
	{TRUST_IMPLIED,
	 "compatible with gcc [0-9.]+|cuda [0-9.]+ (and|or) (above|later|newer|higher)"},

	/* nvidia-smi, nvcc -V and the kernel module. */
	{TRUST_PRINTED,
	 "driver version: ?<driver=[0-9]{3}\\.[0-9.]+>[ ,|]*cuda version: ?<driver-cuda>"},
	{TRUST_PRINTED, "nvidia-smi <driver=[0-9]{3}\\.[0-9.]+>"},
	{TRUST_PRINTED, "kernel module (for \\w+ )?<driver=[0-9]{3}\\.[0-9.]+>"},
	{TRUST_PRINTED, "compilation tools, release <nvcc>(, v[0-9.]+)?"},
	{TRUST_PRINTED, "build cuda_<nvcc>r"},
	{TRUST_PRINTED,
	 "nvcc'?:? (command |is )?<nvcc-missing=not found|not recognized|未找到|不是内部>"},

	/* The collect_env of torch and of projects built on it. */
	{TRUST_PRINTED, "pytorch version( ?\\([^\\)]*\\))? ?: ?<torch=" RELEASE ">"},
	{TRUST_PRINTED,
	 "cuda used to build pytorch ?: <torch-cuda=[0-9.]+|none|could not collect>"},
	{TRUST_PRINTED, "cuda runtime version ?: <nvcc>"},
	{TRUST_PRINTED, "cuda available ?:? <cuda-available=true|yes>"},
	{TRUST_PRINTED, "is_available\\(\\)" ANSWER "<cuda-available=true>"},
	{TRUST_LISTED, "gcc version ?\\(if [^\\)]*\\) ?: ?<gcc>"},
	{TRUST_PRINTED, "^cuda runtime <torch-cuda>"},
	{TRUST_PRINTED, "nvcc architecture flags: <torch-archs=.*>"},
	{TRUST_PRINTED, "cuda compiler:? (cuda )?<extension-cuda>"},
	{TRUST_PRINTED, "\\w+ arch flags:? <extension-archs=[0-9s][0-9sm_., ;]+>"},
	{TRUST_PRINTED, "\\bgcc( version)? ?:? (gcc )?\\([^\\)]*\\) <gcc>"},
	{TRUST_PRINTED, "g\\+\\+ \\([^\\)]*\\) <gcc>"},
	{TRUST_PRINTED, "compiler identification is gnu <gcc>"},
	{TRUST_PRINTED, "cuda compiler identification is nvidia <nvcc>"},
	{TRUST_LISTED, "compiler:? gcc <gcc>"},
	{TRUST_PRINTED, "libc version ?: glibc-" GLIBC},
	{TRUST_PRINTED, "ldd \\([^\\)]*\\) <glibc=2\\.[0-9]+>"},
	{TRUST_LISTED, "-with-glibc" GLIBC},
	{TRUST_IMPLIED, "-with-glibc[0-9.]+|: glibc-[0-9.]+"},
	{TRUST_PRINTED, "you.re on linux \\(.manylinux_<glibc=2_[0-9]+>"},
	{TRUST_LISTED, "(architecture: |[-\\(])<machine=aarch64>(-with|-linux|\\)|$)"},

	{TRUST_PRINTED, "torch\\.__version__, ?torch\\.version\\.cuda.*\\s\\(?'?<torch=" RELEASE
			">[', ]+<torch-cuda=[0-9.]+|none>"},
	{TRUST_PRINTED, "torch\\.version\\.cuda" ANSWER "<torch-cuda=[0-9.]+|none>"},
	{TRUST_PRINTED, "torch cuda version[ .:]*<torch-cuda=[0-9][0-9.]+|none>"},
	{TRUST_PRINTED, "torch version \\.+ <torch=" RELEASE ">"},
	{TRUST_PRINTED, "nvcc version \\.+ <nvcc>"},

	/* The torch that an extension's wheel, or its page, is named for. */
	{TRUST_LISTED, "cu[0-9]{2,3}/?torch<extension-torch=[12]\\.[0-9]+>[0-9.]*"},
	{TRUST_LISTED, "\\+pt<extension-torch=[12][0-9]{1,2}>c(u[0-9]+|pu)"},
	{TRUST_LISTED, "/whl/torch-<extension-torch=[12]\\.[0-9]+>[0-9.+a-z]*html"},

	/* conda's build strings, and its plan for an update. */
	{TRUST_IMPLIED, NUMBERS "-py[0-9a-z._]+ [^>]*-->"},
	{TRUST_LISTED, "pytorch[^a-z0-9]+<torch>[ =-]py[0-9.]+_cu(da)?<torch-cuda=[0-9][0-9.]+>"},
	{TRUST_LISTED, "pytorch[^a-z0-9]+<torch>[ =-](py[0-9.]+_)?<torch-cuda=cpu>"},
	{TRUST_LISTED, "pytorch[^a-z0-9]+<torch>[ =-](gpu_)?cuda<torch-cuda=[0-9]{2,3}>"},

	/* Whose CUDA a sentence means. */
	{TRUST_SAID, "cuda" GAP "<nvcc>[0-9. ]*\\((from|per|via|by|according to)? ?'?nvcc"},
	{TRUST_SAID, "nvidia-smi[^0-9,;]{0,24}<driver=[3-9][0-9]{2}(\\.[0-9]+)+>"},
	{TRUST_SAID, "\\bnvidia-(driver-)?<driver=[3-9][0-9]{2}>\\b"},
	{TRUST_SAID, "\\br?<driver=[3-9][0-9]{2}(\\.[0-9]+)*>(\\.xx?)? ?(series |nvidia "
		     ")?(driver|驱动|的驱动)"},
	{TRUST_SAID, "cuda/cudnn version ?: ?(cuda)?[ v:]*<cuda>"},
	{TRUST_SAID, "\\b<torch>( version of |版本 ?|版本的 ?| ?的 ?)(py)?torch\\b"},
	{TRUST_SAID, "torch" GAP "<torch>[-_]cuda<torch-cuda>"},
	{TRUST_SAID, "torch\\.cuda\\.version[ :=]*<torch-cuda>"},
	{TRUST_SAID, "torch('s |[ _]|的 ?)cuda" GAP "<torch-cuda>"},
	{TRUST_SAID,
	 "nvcc([ "
	 ":='\"\\(\\)_v-]|version|is|says|shows|reports|gives|returns|prints|release|cuda|[^ -~])*"
	 "<nvcc=([89]|1[0-9])\\.[0-9][0-9.]*>"},
	{TRUST_SAID, "nvidia-smi[^0-9,;]{0,40}<driver-cuda=1[0-9]\\.[0-9]>($|[^0-9g ]| [^g])"},
	{TRUST_SAID, "cuda" GAP "<driver-cuda>[^0-9,;]{0,20}nvidia-smi"},
	{TRUST_SAID, "driver[^0-9,;]{0,24}<driver=[3-9][0-9]{2}(\\.[0-9]+)+>\\b"},
	{TRUST_SAID, "driver" GAP "r?<driver=[3-9][0-9]{2}>\\b"},
	{TRUST_SAID, "驱动[^0-9,;]{0,24}<driver=[3-9][0-9]{2}(\\.[0-9]+)*>\\b"},
	{TRUST_SAID,
	 "driver[^0-9,;]{0,24}(cuda|supports|up to)" GAP "<driver-cuda=1[0-9]\\.[0-9]>\\b"},
	{TRUST_SAID, "驱动[^0-9,;]{0,30}<driver-cuda=1[0-9]\\.[0-9]>\\b"},
	{TRUST_SAID,
	 "torch" GAP
	 "<torch>[ ,\\(+_-]*(built |compiled )?(with |for )?cu<torch-cuda=[0-9]{2,3}>\\b"},
	{TRUST_SAID, "torch" GAP "<torch>[ ,\\(]*((built|compiled) with|(buil[dt] |compiled |wheel "
		     ")?(for|against)) cuda ?<torch-cuda>"},
	{TRUST_SAID, "torch" GAP "<torch>( ?[\\(_-])<torch-cuda=cpu>"},
	{TRUST_SAID, "torch" GAP "<torch>[ ,]+<torch-cuda=cpu>[ -]?(build|only|version|wheel|版)"},
	{TRUST_SAID, "/whl/(nightly/)?(cu)?<torch-cuda=[0-9]{2,3}|cpu>\\b"},

	/* Paths and file names. */
	{TRUST_SAID, "\\btorch-<torch=" RELEASE ">-cp<python=[0-9]{2,3}>-"},
	{TRUST_LISTED, "/cuda-<nvcc>/(bin|include|targets/[^/]*/include)"},
	{TRUST_LISTED, "cuda.v<nvcc>.(bin|include)"},
	{TRUST_SAID, "cuda_home[ :='\"]+[^ ]*cuda-<nvcc>"},
	{TRUST_SAID, "/lib(64)?/python<python=[23]\\.[0-9]+>/"},
	{TRUST_IMPLIED, "cpython-<python=3[0-9]{1,2}>"},
	{TRUST_IMPLIED, "\\\\python<python=3[0-9]{1,2}>\\\\"},
	{TRUST_IMPLIED, "/c\\+\\+/<gcc=[0-9]+>[/.]"},
	{TRUST_IMPLIED, "torch_cuda_arch_list=['\"]?<extension-archs=[0-9][0-9.; ]+>($|['\"a-z])"},
	{0},
};

const struct reader loose_readers[] = {
	{TRUST_SAID, "torch [a-z ,:']{1,30}<torch=" LABELLED ">"},
	{TRUST_IMPLIED, "^<torch=" LABELLED ">'?$"},
	{TRUST_SAID, START "cuda[ _-]?(toolkit)?" GAP "<cuda=[0-9]{1,2}\\.[0-9]|[89]|1[0-3]>\\b"},
	{TRUST_SAID, START "cudnn" GAP "<cudnn>"},
	{TRUST_SAID, START "gcc" GAP "<gcc=[0-9]{1,2}(\\.[0-9]+)*>\\b"},
	{TRUST_SAID, START "g\\+\\+" GAP "<gcc=[0-9]{1,2}(\\.[0-9]+)*>\\b"},
	{TRUST_SAID, START "glibc([ :='-]|version|is|版本|是|为)*<glibc=2\\.[0-9]+>"},
	{TRUST_IMPLIED, "(^|[ \\(':])cu<torch-cuda=[0-9]{2,3}>($|[ \\)',.;])"},
	{0},
};
