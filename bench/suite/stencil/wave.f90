! A leapfrog step of the wave equation in two dimensions, for harness.c.
module wave
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: n
  real(c_double), allocatable :: now(:, :), other(:, :)
contains
  subroutine set_up(elements) bind(c)
    integer(c_size_t), value :: elements
    integer :: i, j
    n = int(sqrt(real(elements)))
    allocate (now(n, n))
    do concurrent(j=1:n, i=1:n)
      now(i, j) = 1 + mod(7*i + 13*j, 17)
    end do
    other = now
  end subroutine

  subroutine leap(u, previous)
    real(c_double), intent(in) :: u(n, n)
    real(c_double), intent(inout) :: previous(n, n)
    integer :: i, j
    do j = 2, n - 1
      do i = 2, n - 1
        previous(i, j) = u(i, j) - previous(i, j) &
                         + 0.25d0*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
  end subroutine

  subroutine step() bind(c)
    call leap(now, other)
    call leap(other, now)
  end subroutine

  real(c_double) function checksum() bind(c)
    checksum = sum(now)
  end function
end module
