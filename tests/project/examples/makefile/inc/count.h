#pragma once

const int BINS = 8;
void count_remainders(int how_many, unsigned *bins_on_device);
