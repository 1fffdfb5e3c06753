/* A binary heap. A package that no longer awaits a choice is dropped when it comes to the top. */
#include "solver/state.h"

bool awaits_choice(const struct solver *solver, size_t package)
{
	const struct bitset *possible = remaining(solver, package);

	return !solver->variables.items[package].decided &&
	       !bitset_has(possible, possible->size - 1);
}

static bool goes_before(const struct solver *solver, size_t a, size_t b)
{
	const int left = solver->variables.items[a].order, right = solver->variables.items[b].order;

	return left != right ? left < right : a < b;
}

void agenda_note(struct solver *solver, size_t package)
{
	size_t at = solver->agenda.count, *heap;

	if (solver->variables.items[package].on_agenda || !awaits_choice(solver, package))
		return;
	solver->variables.items[package].on_agenda = true;
	VEC_PUSH(solver->arena, &solver->agenda, package);
	heap = solver->agenda.items;
	for (; at && goes_before(solver, package, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = package;
}

static void drop_first(struct solver *solver)
{
	size_t *heap = solver->agenda.items, at = 0;
	const size_t count = --solver->agenda.count, last = heap[count];

	solver->variables.items[heap[0]].on_agenda = false;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && goes_before(solver, heap[child + 1], heap[child]);
		if (goes_before(solver, last, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
}

bool agenda_first(struct solver *solver, size_t *out)
{
	while (solver->agenda.count && !awaits_choice(solver, solver->agenda.items[0]))
		drop_first(solver);
	if (solver->agenda.count)
		*out = solver->agenda.items[0];
	return solver->agenda.count;
}
