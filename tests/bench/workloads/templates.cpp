#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <sstream>
#include <tuple>
#include <unordered_map>
#include <variant>
template <int K> struct T {
	int a[K % 5 + 1];
	std::string s;
	bool operator<(const T &o) const
	{
		return std::tie(a[0], s) < std::tie(o.a[0], o.s);
	}
};
template <int K> int f(std::vector<T<K>> v)
{
	std::sort(v.begin(), v.end());
	std::map<T<K>, std::variant<int, double, std::string>> m;
	for (auto &x : v)
		m[x] = x.s;
	std::ostringstream o;
	for (auto &p : m)
		std::visit([&](auto &&y) { o << y; }, p.second);
	return o.str().size();
}
template <int... I> int g(std::integer_sequence<int, I...>)
{
	return (f<I + N>(std::vector<T<I + N>>(I + 3)) + ...);
}
int entry(const std::string &s)
{
#if N % 8 == 0
	std::regex r(s);
	if (std::regex_match(s, r))
		return 1;
#endif
	return g(std::make_integer_sequence<int, N % 3 + 1>{});
}
