// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The common parts of libcu++'s cuda::std, and its small utilities in cuda::.
//
// HIP lets device code call any constexpr function, so most of the host's standard library works
// as it is. The rest is here: what is not constexpr before C++20, and what C++17 does not have.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <chrono>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <optional>
#include <ratio>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "base.h"

namespace cuda {
namespace std {

using namespace ::std;

// ---- Utilities ---------------------------------------------------------------------------------

template <class T>
CUDA_COMPAT_INLINE constexpr void swap(T& a, T& b) {
  T saved = ::std::move(a);
  a = ::std::move(b);
  b = ::std::move(saved);
}

template <class T, class U = T>
CUDA_COMPAT_INLINE constexpr T exchange(T& object, U&& value) {
  T old = ::std::move(object);
  object = ::std::forward<U>(value);
  return old;
}

// It returns a value, not a reference, because rocThrust's iterators cannot take one.
struct identity {
  template <class T>
  constexpr decay_t<T> operator()(T&& value) const {
    return ::std::forward<T>(value);
  }
};

template <class T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;

// ---- Containers --------------------------------------------------------------------------------

#if __cplusplus == 201703L
// The host's, with the assignments that C++17 does not make constexpr.
template <class... T>
struct tuple : ::std::tuple<T...> {
  template <class... U, enable_if_t<is_constructible<::std::tuple<T...>, U...>::value, int> = 0>
  constexpr tuple(U&&... values) : ::std::tuple<T...>(::std::forward<U>(values)...) {}
  tuple(const tuple&) = default;
  constexpr tuple& operator=(const tuple& other) {
    return assign(other, index_sequence_for<T...>());
  }
  template <class Other>
  constexpr tuple& operator=(const Other& other) {
    return assign(other, index_sequence_for<T...>());
  }

 private:
  template <class Other, size_t... I>
  constexpr tuple& assign(const Other& other, index_sequence<I...>) {
    return ((get<I>(*this) = get<I>(other)), ..., *this);
  }
};

template <class A, class B>
struct pair : ::std::pair<A, B> {
  constexpr pair() {}
  constexpr pair(const A& a, const B& b) : ::std::pair<A, B>(a, b) {}
  template <class C, class D>
  constexpr pair(const ::std::pair<C, D>& other) : ::std::pair<A, B>(other) {}
  pair(const pair&) = default;
  constexpr pair& operator=(const pair& other) {
    this->first = other.first;
    this->second = other.second;
    return *this;
  }
};

template <class... T>
tuple(T...) -> tuple<T...>;
template <class A, class B>
pair(A, B) -> pair<A, B>;

template <class... T>
constexpr tuple<T...> make_tuple(T... values) {
  return tuple<T...>(::std::move(values)...);
}

template <class... T>
constexpr tuple<T&...> tie(T&... objects) {
  return tuple<T&...>(objects...);
}

template <class A, class B>
constexpr pair<A, B> make_pair(A a, B b) {
  return {::std::move(a), ::std::move(b)};
}
#endif

constexpr size_t dynamic_extent = size_t(-1);

template <class T, size_t Extent = dynamic_extent>
class span {
 public:
  using element_type = T;
  using value_type = remove_cv_t<T>;
  using size_type = size_t;
  using iterator = T*;

  constexpr span() = default;
  constexpr span(T* first, size_t count) : data_(first), size_(count) {}
  template <class End, enable_if_t<is_pointer<End>::value, int> = 0>
  constexpr span(T* first, End last) : span(first, size_t(last - first)) {}
  template <size_t N>
  constexpr span(T (&elements)[N]) : span(elements, N) {}
  template <class Range,
            enable_if_t<is_convertible<decltype(declval<Range&>().data()), T*>::value, int> = 0>
  constexpr span(Range&& range) : span(range.data(), range.size()) {}

  constexpr T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr size_t size_bytes() const { return size_ * sizeof(T); }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](size_t index) const { return data_[index]; }
  constexpr T& front() const { return data_[0]; }
  constexpr T& back() const { return data_[size_ - 1]; }
  constexpr span<T> first(size_t count) const { return {data_, count}; }
  constexpr span<T> last(size_t count) const { return {end() - count, count}; }
  constexpr span<T> subspan(size_t offset, size_t count = dynamic_extent) const {
    return {data_ + offset, count == dynamic_extent ? size_ - offset : count};
  }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

// ---- Bits --------------------------------------------------------------------------------------

template <class To, class From>
constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
constexpr int popcount(T x) {
  return __builtin_popcountll(x);
}

template <class T>
constexpr int bit_width(T x) {
  return x ? 64 - __builtin_clzll(x) : 0;
}

template <class T>
constexpr int countl_zero(T x) {
  return 8 * sizeof(T) - bit_width(x);
}

template <class T>
constexpr int countr_zero(T x) {
  return x ? __builtin_ctzll(x) : 8 * sizeof(T);
}

template <class T>
constexpr int countl_one(T x) {
  return countl_zero(T(~x));
}

template <class T>
constexpr int countr_one(T x) {
  return countr_zero(T(~x));
}

template <class T>
constexpr bool has_single_bit(T x) {
  return popcount(x) == 1;
}

template <class T>
constexpr T bit_ceil(T x) {
  return x <= 1 ? 1 : T(1) << bit_width(T(x - 1));
}

template <class T>
constexpr T bit_floor(T x) {
  return x ? T(1) << (bit_width(x) - 1) : 0;
}

template <class T>
constexpr T rotl(T x, int count) {
  return x << (unsigned(count) % (8 * sizeof(T))) | x >> (-unsigned(count) % (8 * sizeof(T)));
}

template <class T>
constexpr T rotr(T x, int count) {
  return rotl(x, -count);
}

}  // namespace std

// ---- libcu++'s own utilities -------------------------------------------------------------------

template <class T = void>
struct maximum {
  template <class A, class B>
  constexpr std::conditional_t<std::is_void<T>::value, std::common_type_t<A, B>, T> operator()(
      const A& a, const B& b) const {
    return a < b ? b : a;
  }
};

template <class T = void>
struct minimum {
  template <class A, class B>
  constexpr std::conditional_t<std::is_void<T>::value, std::common_type_t<A, B>, T> operator()(
      const A& a, const B& b) const {
    return a < b ? a : b;
  }
};

template <class A, class B>
constexpr std::common_type_t<A, B> ceil_div(A a, B b) {
  return a / b + (a % b != 0);
}

// Only nvcc needs to be told what a device lambda returns.
template <class Result, class Function>
struct ProclaimedFunction {
  Function function;
  template <class... Arguments>
  CUDA_COMPAT_INLINE Result operator()(Arguments&&... arguments) const {
    return function(std::forward<Arguments>(arguments)...);
  }
};

template <class Result, class Function>
constexpr ProclaimedFunction<Result, Function> proclaim_return_type(Function function) {
  return {function};
}

}  // namespace cuda

#if __cplusplus == 201703L
template <class... T>
struct std::tuple_size<cuda::std::tuple<T...>> : tuple_size<tuple<T...>> {};
template <size_t I, class... T>
struct std::tuple_element<I, cuda::std::tuple<T...>> : tuple_element<I, tuple<T...>> {};
template <class A, class B>
struct std::tuple_size<cuda::std::pair<A, B>> : tuple_size<pair<A, B>> {};
template <size_t I, class A, class B>
struct std::tuple_element<I, cuda::std::pair<A, B>> : tuple_element<I, pair<A, B>> {};
#endif
