/*
 * A stand-in for libnvidia-ml.so.1. FAKE_NVML_ERROR is what initialising it gives. Otherwise it has
 * the driver 470.82.01 and FAKE_NVML_GPUS cards, of which the second has fallen off the bus.
 * FAKE_NVML_NAME, FAKE_NVML_CAPABILITY (such as 70) and FAKE_NVML_DRIVER replace those facts.
 */
#include <stdio.h>
#include <stdlib.h>

enum {
	GPU_IS_LOST = 15
};

struct card {
	const char *name;
	int major, minor;
};

static const struct card cards[] = {{"NVIDIA RTX A5000", 8, 6}, {0}, {"Tesla T4", 7, 5}};

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlSystemGetDriverVersion(char *text, unsigned size);
int nvmlSystemGetCudaDriverVersion_v2(int *version);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const struct card **card);
int nvmlDeviceGetName(const struct card *card, char *text, unsigned size);
int nvmlDeviceGetCudaComputeCapability(const struct card *card, int *major, int *minor);

static int setting(const char *name, int fallback)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : fallback;
}

int nvmlInit_v2(void)
{
	return setting("FAKE_NVML_ERROR", 0);
}

int nvmlShutdown(void)
{
	return 0;
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
	const char *driver = getenv("FAKE_NVML_DRIVER");

	snprintf(text, size, "%s", driver ? driver : "470.82.01");
	return 0;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
	*version = setting("FAKE_NVML_CUDA", 11040);
	return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = (unsigned)setting("FAKE_NVML_GPUS", 1);
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const struct card **card)
{
	*card = &cards[index];
	return cards[index].name ? 0 : GPU_IS_LOST;
}

int nvmlDeviceGetName(const struct card *card, char *text, unsigned size)
{
	const char *name = getenv("FAKE_NVML_NAME");

	snprintf(text, size, "%s", name ? name : card->name);
	return 0;
}

int nvmlDeviceGetCudaComputeCapability(const struct card *card, int *major, int *minor)
{
	const int capability = setting("FAKE_NVML_CAPABILITY", card->major * 10 + card->minor);

	*major = capability / 10;
	*minor = capability % 10;
	return 0;
}
