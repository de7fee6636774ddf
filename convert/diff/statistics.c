#include "convert/diff/statistics.h"

#include <math.h>

enum {
	BISECTIONS = 40,
	/** More would narrow an interval by little, and each costs time. */
	MAX_DEGREES = 100,
	MAX_NORMAL_QUANTILE = 10,
};

/** Smaller risks would be lost in rounding. */
#define LEAST_RISK 1e-12

/** P(|t| < sqrt(degrees) * tan(angle)), by Abramowitz and Stegun's 26.7.3 and 26.7.4. */
static double student_central(size_t degrees, double angle)
{
	bool is_odd = degrees % 2;
	double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
	for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

/** The value that the magnitude of Student's t exceeds with the probability @p risk. */
static double student_quantile(size_t degrees_of_freedom, double risk)
{
	size_t degrees = degrees_of_freedom < MAX_DEGREES ? degrees_of_freedom : MAX_DEGREES;
	double low = 0, high = M_PI_2;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		if (1 - student_central(degrees, middle) > fmax(risk, LEAST_RISK))
			low = middle;
		else
			high = middle;
	}
	return sqrt((double)degrees) * tan(high);
}

/** Likewise for the standard normal distribution. */
static double normal_quantile(double risk)
{
	double low = 0, high = MAX_NORMAL_QUANTILE;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		if (erfc(middle * M_SQRT1_2) > risk)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/** Student's interval, with the variance pooled, as it is right to do when nothing has changed. */
static double margin_of_spread(const struct run_sums *sums, const struct side_design *designs,
			       double risk)
{
	size_t degrees = 0;
	double deviations = 0, inverse_runs = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		double runs = (double)designs[side].runs, cost = sums[side].cost;
		degrees += designs[side].runs - 1;
		deviations += fmax(0, sums[side].squares - cost * cost / runs);
		inverse_runs += 1 / runs;
	}
	if (!degrees)
		return 0;
	return student_quantile(degrees, risk) * sqrt(deviations / (double)degrees * inverse_runs);
}

/**
 * Takes counts of samples to be Poisson's. A side that happened to get none would seem to have no
 * noise, so the variance is at least what equal sides would have.
 */
static double margin_of_sampling(const struct run_sums *sums, const struct side_design *designs,
				 double risk)
{
	double common_cost = fabs(sums[SIDE_OLD].cost + sums[SIDE_NEW].cost) /
			     (double)(designs[SIDE_OLD].runs + designs[SIDE_NEW].runs);
	double observed = 0, if_equal = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		double runs = (double)designs[side].runs;
		observed += sums[side].sampling_variance / (runs * runs);
		if_equal += common_cost * designs[side].sample_weight / runs;
	}
	return normal_quantile(risk) * sqrt(fmax(observed, if_equal));
}

struct change change_estimate(const struct run_sums *sums, const struct side_design *designs,
			      double risk)
{
	struct change change;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		change.costs[side] = sums[side].cost / (double)designs[side].runs;
	change.amount = change.costs[SIDE_NEW] - change.costs[SIDE_OLD];
	// A few runs can agree by luck, so the noise of sampling is the least that is believed.
	change.margin = fmax(margin_of_spread(sums, designs, risk),
			     margin_of_sampling(sums, designs, risk));
	return change;
}
